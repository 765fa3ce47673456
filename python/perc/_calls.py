"""Hands options to the library, and turns its notes into warnings."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, ParamSpec, TypeVar

from . import _native

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

PARAMETERS = dict(_native.PARAMETERS)
COLUMNS = frozenset(_native.COLUMNS)


class DataWarning(UserWarning):
    """Something about the data that may make a model or its answers worse than they seem."""


def settings(options: Mapping[str, Any], n_jobs: int | None, verbose: bool = False) -> _native.Settings:
    """`options` are under the names of their flags. None, or no columns, leaves one at its default."""
    named = ((name, _texts(name, value)) for name, value in options.items() if value is not None)
    return _settings(tuple((name, texts) for name, texts in named if texts or name not in COLUMNS), n_jobs, verbose)


@lru_cache(maxsize=64)
def _settings(named: tuple[tuple[str, tuple[str, ...]], ...], n_jobs: int | None, verbose: bool) -> _native.Settings:
    return _native.Settings(named, _threads(n_jobs), say if verbose else None)


def _texts(name: str, value: Any) -> tuple[str, ...]:
    if name in ("distort", "augment") and isinstance(value, bool):
        return (f"{value:d}",)
    if isinstance(value, Mapping):
        return tuple(f"{key}={item}" for key, item in value.items())
    return (str(value),) if isinstance(value, str) or not hasattr(value, "__iter__") else tuple(map(str, value))


def _threads(n_jobs: int | None) -> int:
    """Zero is all. joblib sets OMP_NUM_THREADS in its workers, to share the cores out."""
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return int(limit) if limit.isdecimal() and "RAYON_NUM_THREADS" not in os.environ else 0
    if n_jobs == 0 or n_jobs != int(n_jobs):
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}")
    if n_jobs == -1:
        return 0
    return int(n_jobs if n_jobs > 0 else max((os.cpu_count() or 1) + 1 + n_jobs, 1))


def say(line: str) -> None:
    print(line, file=sys.stderr)


def call(
    function: Callable[Arguments, tuple[Result, list[str]]], *arguments: Arguments.args, **named: Arguments.kwargs
) -> Result:
    """Calls the library, and turns its notes into warnings."""
    result, notes = function(*arguments, **named)
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=_depth())
    return result


def _depth() -> int:
    """The level, from `call`, of the first caller outside this package."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return depth
