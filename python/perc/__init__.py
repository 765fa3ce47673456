"""Multilayer perceptrons on any GPU or on the CPU, as scikit-learn estimators."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import __version__

__all__ = ["DataWarning", "MLPClassifier", "MLPRegressor", "Tuned", "__version__", "load", "tune"]

if TYPE_CHECKING:
    from ._calls import DataWarning
    from ._estimators import MLPClassifier, MLPRegressor, load
    from ._search import Tuned, tune
else:
    # scikit-learn takes a second to import, which the command and a search's workers must not wait for.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'perc' has no attribute {name!r}")
        module = {"DataWarning": "._calls", "Tuned": "._search", "tune": "._search"}.get(name, "._estimators")
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return __all__
