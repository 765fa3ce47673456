"""What the classifier and the regressor share: their parameters, and all but the meaning of their targets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from . import _native, _rows
from ._calls import COLUMNS, PARAMETERS, call, settings
from ._rows import Rows

# Names, or places from 0.
Columns = str | int | Sequence[str | int] | None


@dataclass(eq=False, repr=False)
class MLP(BaseEstimator):  # type: ignore[misc]
    """
    Parameters
    ----------
    None leaves a choice to perc, which trains an ensemble for as long as validation asks.

    hidden_layer_sizes : The widths of the hidden layers. Given them, `fit` trains that one network.
    activation : "relu", "logistic", "tanh", "identity", "gelu" or "leaky-relu".
    solver : "muon", "adam" or "sgd".
    batch_size : The rows of a step.
    learning_rate : The schedule: "constant", "linear", "cosine", "inverse" or "inverse-sqrt".
    learning_rate_init : The rate.
    max_iter : The most epochs.
    momentum, nesterovs_momentum : For "sgd".
    beta_1, beta_2 : For "muon" and "adam".
    early_stopping : Whether to keep the weights of least validation loss. False trains on all rows.
    validation_fraction : The share of the rows to hold out for that.
    random_state : It decides every draw. None takes a seed from NumPy.
    warm_start : Whether `fit` goes on from the model that is there.
    verbose : Whether to print progress.
    members : How many networks train at once, and are averaged.
    bins : About how many bins the embedding of each number of a table has.
    dropout : The probability that a hidden unit is dropped.
    weight_decay : As in AdamW.
    categorical, ignore, use : Columns to read as names, to leave out, and to keep though they look like identifiers.
    allow_drift : False makes it an error if a column is far more often missing or unseen than in training.
    device : "auto", "cpu", "gpu", "gpu:N", or part of a GPU's name.
    n_jobs : The most threads.
    options : Any other flags of `perc train`, such as {"distort": 1, "group": "patient"}.
    """

    hidden_layer_sizes: int | Sequence[int] | None = None
    activation: str | None = None
    _: KW_ONLY
    solver: Literal["muon", "adam", "sgd"] | None = None
    batch_size: int | Literal["auto", "full"] | None = None
    learning_rate: str | None = None
    learning_rate_init: float | None = None
    max_iter: int | None = None
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float | None = None
    beta_2: float | None = None
    early_stopping: bool | None = None
    validation_fraction: float | None = None
    random_state: int | np.random.RandomState | None = 0
    warm_start: bool = False
    verbose: bool = False
    members: int | None = None
    bins: int | None = None
    dropout: float | None = None
    weight_decay: float | None = None
    categorical: Columns = None
    ignore: Columns = None
    use: Columns = None
    allow_drift: bool = True
    device: str = "auto"
    n_jobs: int | None = None
    options: Mapping[str, Any] | None = None

    _task: ClassVar[str]

    def fit(self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Trains on an array, a sparse matrix or a frame; or on a path that `perc train` takes, with no `y`."""
        start = self._model if self.warm_start and hasattr(self, "_model") else None
        if start is None:
            self._lost_categories: list[tuple[str, list[str], bool]] = []
        rows, classes = self._examples(X, y, sample_weight, self._known_classes() if start else None, bool(start))
        flags = self._flags(rows)
        if self.hidden_layer_sizes is not None and not (flags.get("plain") or flags.get("recipe")):
            flags.setdefault("single", True)
        return self._finish(call(_native.train, rows, self._settings(flags), start), classes, rows)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file, which the `perc` command and `perc.load` read."""
        check_is_fitted(self)
        self._model.save(path)

    def export(self, path: str | PathLike[str]) -> None:
        """Writes an ONNX file, as `perc export` does."""
        check_is_fitted(self)
        self._model.export(path)

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: NDArray[Any] | None) -> Self:
        start = getattr(self, "_model", None)
        rows, classes = self._examples(X, y, sample_weight, classes, bool(start))
        learner = getattr(self, "_learner", None) or _native.Learner.of(start)
        learner, model, loss = call(learner.learn, rows, self._settings(self._flags(rows)))
        self._adopt(model, classes)
        self._learner, self.loss_, self.n_iter_ = learner, loss, 1
        return self

    def _answers(self, X: Any) -> NDArray[np.float64]:
        """Each class's probability, or each target's value."""
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        flags = {"device": self.device, "allow-drift": self.allow_drift}
        own = settings(flags | self._options() if self.options else flags, self.n_jobs)
        parts = [
            call(self._model.predict, self._like_training(rows), own) for rows in _rows.blocks(self._as_in_file(X))
        ]
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(-1, self.n_outputs_)

    def _as_in_file(self, X: Any) -> Any:
        return _rows.restore_categories(X, self._lost_categories) if getattr(self, "_lost_categories", None) else X

    def _note_file(self) -> None:
        """Remembers that the model was trained on a file, whose categories pandas may not read as perc does."""
        self._lost_categories = [own for own in self._model.categories if _rows.PANDAS_GAPS.intersection(own[1])]

    def _like_training(self, rows: Rows) -> Rows:
        is_by_name = rows.names is not None and hasattr(self, "feature_names_in_")
        if rows.width not in (None, self.n_features_in_) and not is_by_name:
            raise ValueError(
                f"X has {rows.width} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return rows

    def _examples(
        self, X: Any, y: Any, weights: Any, classes: NDArray[Any] | None, goes_on: bool = False
    ) -> tuple[Rows, NDArray[Any] | None]:
        """The rows with their targets, and the classes: those that are given, or else those of `y`."""
        rows = self._like_training(_rows.read(self._as_in_file(X))) if goes_on else _rows.read(X)
        if _rows.is_path(X):
            if y is not None or weights is not None or getattr(self, "class_weight", None):
                raise ValueError('a file takes no y and no weights. Name its target with options={"target": ...}.')
            return rows, None
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if weights is not None:
            rows.weights = check_array(
                weights, dtype=np.float64, order="C", ensure_2d=False, input_name="sample_weight"
            )
            if rows.weights.ndim != 1:
                raise ValueError("sample_weight must have one number for each row")
        names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        rows.target_names = names if all(name and isinstance(name, str) for name in names) else []
        return rows, self._label(rows, y, classes, goes_on)

    def _label(self, rows: Rows, y: Any, classes: NDArray[Any] | None, goes_on: bool) -> NDArray[Any] | None:
        raise NotImplementedError

    def _known_classes(self) -> NDArray[Any] | None:
        return getattr(self, "classes_", None)

    def _options(self) -> dict[str, Any]:
        return {flag.replace("_", "-"): value for flag, value in (self.options or {}).items()}

    def _flags(self, rows: Rows) -> dict[str, Any]:
        flags = {flag: getattr(self, parameter) for flag, parameter in PARAMETERS.items()}
        flags["task"] = self._task
        flags["momentum"] = self.beta_1
        if self.solver == "sgd":
            flags["momentum"], flags["beta2"] = self.momentum or None, None
            flags["optimizer"] = "sgd" if not self.momentum else "nesterov" if self.nesterovs_momentum else "momentum"
        if self.activation == "logistic":
            flags["activation"] = "sigmoid"
        if self.hidden_layer_sizes is not None and not np.size(self.hidden_layer_sizes):
            flags["activation"] = None
        if self.batch_size == "auto":
            flags["batch"] = None
        if self.early_stopping is not None and not self.early_stopping:
            flags["validation"] = "none"
        if not isinstance(self.random_state, Integral):
            flags["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        flags |= self._options()
        for flag in COLUMNS & flags.keys():
            given = [flags[flag]] if isinstance(flags[flag], str | Integral) else flags[flag]
            given = [*(() if given is None else given), *(rows.categorical if flag == "categorical" else ())]
            flags[flag] = [column if isinstance(column, str) else _column(rows, column) for column in given]
        return flags

    def _settings(self, flags: Mapping[str, Any]) -> _native.Settings:
        return settings(flags, self.n_jobs, bool(self.verbose))

    def _finish(self, trained: "_native.Trained", classes: NDArray[Any] | None, rows: Rows) -> Self:
        self._adopt(trained["model"], classes)
        if _rows.is_path(rows.values):
            self._note_file()
        self.n_iter_, self.validation_score_ = math.ceil(trained["epochs"]), trained["validation"]
        self.summary_ = trained["summary"]
        return self

    def _adopt(self, model: _native.Model, classes: NDArray[Any] | None) -> None:
        """Takes a new model, and forgets what described the one before."""
        for name in ("_learner", "feature_names_in_", "loss_", "summary_", "validation_score_"):
            if hasattr(self, name):
                delattr(self, name)
        self._model = model
        self.n_features_in_: int = model.width
        self.n_outputs_ = len(model.classes or model.targets)
        if (names := model.columns) is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags


def _column(rows: Rows, place: Any) -> str:
    """A column's place from 0, as a flag names it."""
    if isinstance(place, bool | np.bool_) or not isinstance(place, Integral):
        raise TypeError(f"a column is a name or a place from 0, not {place!r}")
    if not 0 <= int(place) < (rows.width or math.inf):
        raise ValueError(f"X has no column {place}")
    # A name may be repeated, but wins over a position that it spells.
    position = str(int(place) + 1)
    return rows.names[place] if rows.names and position in rows.names else position
