"""The two estimators."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from . import _native
from ._base import MLP
from ._rows import Rows, is_gap


@dataclass(eq=False, repr=False, kw_only=True)
class MLPClassifier(ClassifierMixin, MLP):  # type: ignore[misc]
    __doc__ = f"""Predicts one of some classes.
    {MLP.__doc__}class_weight : "balanced", or a weight for the rows of some classes.
    """

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None

    _task = "classification"

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Takes each of these rows once. The first call needs all the `classes`, and fits the scales."""
        known, given = self._known_classes(), None if classes is None else np.unique(classes)
        if known is None and given is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if known is not None and given is not None and sorted(self._places(given, known, True)) != [*range(len(known))]:
            raise ValueError(f"classes={given!r} is not the same as on the first call, which was {known!r}")
        if self.class_weight == "balanced":
            raise ValueError(
                'class_weight="balanced" needs all rows at once. Give partial_fit a weight for each class.'
            )
        return self._learn(X, y, sample_weight, given if known is None else known)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        likeliest: NDArray[np.intp] = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each row's probability of each of `classes_`."""
        probabilities = self._answers(X)
        return probabilities if self._order is None else probabilities[:, self._order]

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithms of those."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        if not getattr(self, "_is_of_a_file", False):
            return float(super().score(X, y, sample_weight))
        present, places = _distinct(y)
        wanted, got = self._places(present, self.classes_, True)[places], self.predict_proba(X).argmax(axis=1)
        return float(accuracy_score(wanted, got, sample_weight=sample_weight))

    def _places(self, labels: NDArray[Any], classes: NDArray[Any], goes_on: bool) -> NDArray[np.intp]:
        """Each label's place among the classes, or -1. A file's classes are known in any spelling, as by `perc eval`."""
        if goes_on and self._is_of_a_file:
            order = range(len(classes)) if self._order is None else self._order.tolist()
            keys, known = [self._model.find_class(str(label)) for label in labels], order
        else:
            keys, known = labels.tolist(), classes.tolist()
        places = {key: place for place, key in enumerate(known)}
        return np.array([places.get(key, -1) for key in keys], np.intp)

    def _label(self, rows: Rows, y: Any, classes: NDArray[Any] | None, goes_on: bool) -> NDArray[Any]:
        present, places = _distinct(y)
        if classes is None:
            classes = present
        else:
            own = self._places(present, classes, goes_on)
            if (own < 0).any():
                raise ValueError(f"y has the labels {present[own < 0]}, which are not among the classes {classes}")
            places = own[places]
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=classes, y=classes[places])[places]
            check_consistent_length(weights, rows.weights)
            rows.weights = weights if rows.weights is None else weights * rows.weights
        # A name in a model's file cannot be empty.
        names = self._names if goes_on else [str(label) or " " for label in classes]
        rows.classes = names, places.astype(np.uint32)
        return classes

    def _adopt(self, model: _native.Model, classes: NDArray[Any] | None) -> None:
        super()._adopt(model, classes)
        names = model.classes or []
        if classes is not None and classes is self._known_classes():
            return
        self._is_of_a_file: bool = classes is None
        labels = _labels(names) if classes is None else classes
        order = np.argsort(labels) if classes is None else np.arange(len(names))
        self.classes_: NDArray[Any] = labels[order]
        # The model's name for each of those, and its place there if the model has another order.
        self._names: list[str] = [names[place] for place in order]
        self._order: NDArray[np.intp] | None = None if self._names == names else order


def _distinct(y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The different labels, sorted, and each row's place among them."""
    y = column_or_1d(np.asarray(y), warn=True)
    if y.dtype == object and any(map(is_gap, set(y.tolist()))):
        raise ValueError("Input y contains NaN or None.")
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def _labels(names: list[str]) -> NDArray[Any]:
    """A file's classes as the numbers or the booleans that they spell, if all do."""
    kinds: list[tuple[str, Callable[[str], object]]] = [
        (r"[+-]?(0|[1-9][0-9]*)", int),
        (r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?", float),
        (r"true|false", lambda name: name.lower() == "true"),
    ]
    for pattern, parse in kinds:
        if all(re.fullmatch(pattern, name, re.IGNORECASE) for name in names) and len(set(map(parse, names))) == len(
            names
        ):
            return np.array(list(map(parse, names)))
    return np.array(names)


@dataclass(eq=False, repr=False, kw_only=True)
class MLPRegressor(RegressorMixin, MLP):  # type: ignore[misc]
    __doc__ = f"""Predicts a number, or several.
    {MLP.__doc__}loss : "squared_error" or "absolute_error".
    """

    loss: Literal["squared_error", "absolute_error"] | None = None

    _task = "regression"

    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Takes each of these rows once. The first call fits the scales."""
        return self._learn(X, y, sample_weight, None)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Each row's value, or a column for each of several targets."""
        values = self._answers(X)
        return values[:, 0] if self.n_outputs_ == 1 else values

    def _label(self, rows: Rows, y: Any, classes: NDArray[Any] | None, goes_on: bool) -> None:
        rows.targets = check_array(y, dtype=np.float64, order="C", ensure_2d=False, input_name="y")
        if len(rows.targets) != rows.count:
            raise ValueError(f"X has {rows.count} rows, and y has {len(rows.targets)}")

    def _flags(self, rows: Rows) -> dict[str, Any]:
        losses = {None: None, "squared_error": "square", "absolute_error": "absolute"}
        if self.loss not in losses:
            raise ValueError(f'loss must be "squared_error" or "absolute_error", not {self.loss!r}')
        return {"loss": losses[self.loss]} | super()._flags(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def load(path: str | PathLike[str]) -> MLPClassifier | MLPRegressor:
    """Opens a model file or a checkpoint, as a fitted estimator with default parameters."""
    model = _native.Model.load(path)
    estimator = MLPRegressor() if model.classes is None else MLPClassifier()
    estimator._adopt(model, None)
    estimator._note_file()
    return estimator
