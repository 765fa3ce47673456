"""Hands arrays, sparse matrices and frames to the library as plain arrays. What the values mean is its business."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

NATIVE = {np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8)}
# How many cells of a sparse matrix are filled in at a time, for prediction.
BLOCK_CELLS = 1 << 23
CATEGORICAL = ("categor", "enum", "dictionary")
# A float64 holds every whole number below this.
EXACT = 1 << 53
# What pandas reads as NaN, though it may be a category.
PANDAS_GAPS = {"None", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan"}
UNREADABLE = "column {!r} of X must hold one real number, text or date in each row"


class Times(NamedTuple):
    seconds: NDArray[np.float64]
    kind: Literal["dates", "instants", "durations"]


Series = NDArray[np.float64] | tuple[list[str], NDArray[np.uint32]] | Times


@dataclass(slots=True)
class Rows:
    values: NDArray[Any] | list[Series] | str | PathLike[str]
    # The numbers of rows and of columns. A file's are not known, and images have no columns.
    count: int | None = None
    width: int | None = None
    names: list[str] | None = None
    # The places of the columns whose type says that they are categories.
    categorical: list[int] = field(default_factory=list)
    classes: tuple[list[str], NDArray[np.uint32]] | None = None
    targets: NDArray[np.float64] | None = None
    target_names: list[str] = field(default_factory=list)
    weights: NDArray[np.float64] | None = None


def is_path(X: object) -> bool:
    return isinstance(X, str | PathLike)


def read(X: Any) -> Rows:
    # scikit-learn's checks alone would take longer than a small prediction does.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in NATIVE and X.flags.forc and X.flags.aligned:
        return Rows(X, *X.shape)
    if is_path(X):
        return Rows(X)
    if hasattr(X, "columns") and 0 not in getattr(X, "shape", [0]):
        return _frame(X)
    X = X.toarray() if issparse(X) else X
    X = check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, input_name="X")
    if X.ndim == 2 and (X.dtype.kind in "USMm" or (X.dtype == object and any(isinstance(v, str) for v in X.flat))):
        return Rows([_series(column, place) for place, column in enumerate(X.T)], *X.shape)
    return Rows(_matrix(X), len(X), X.shape[1] if X.ndim == 2 else None)


def blocks(X: Any) -> Iterator[Rows]:
    """The same in parts, where the whole would take far more memory than X does."""
    if type(X) is not np.ndarray and issparse(X) and X.ndim == 2 and X.shape[0] * X.shape[1] > BLOCK_CELLS:
        X, step = X.tocsr(), -(-BLOCK_CELLS // X.shape[1])
        yield from (read(X[start : start + step]) for start in range(0, X.shape[0], step))
    else:
        yield read(X)


def _matrix(X: NDArray[Any]) -> NDArray[Any]:
    dtype = X.dtype if X.dtype in NATIVE else np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    return np.require(X, dtype, ["A", "F" if X.ndim == 2 and X.flags.f_contiguous else "C"])


def _frame(X: Any) -> Rows:
    """A frame of pandas or Polars, or a table of Arrow."""
    is_arrow = not hasattr(type(X), "dtypes")
    names, dtypes = (X.schema.names, X.schema.types) if is_arrow else (list(X.columns), list(X.dtypes))
    are_texts = {isinstance(name, str) for name in names}
    if len(are_texts) > 1:
        raise TypeError("some of X's columns have texts as names, and some do not. Use X.rename(columns=str).")
    rows = Rows([], len(X), len(names), names if True in are_texts else None)
    if not is_arrow and all(str(dtype).lower().startswith(("float", "int", "uint")) for dtype in set(dtypes)):
        matrix = X.to_numpy()
        is_wide = any(str(dtype).lower().endswith("int64") for dtype in set(dtypes))
        if matrix.dtype != object and not (is_wide and _is_long(matrix)):
            rows.values = _matrix(matrix)
            return rows
    if is_arrow:
        own, columns = X.columns, [column.to_numpy(zero_copy_only=False) for column in X.columns]
    else:
        own = X.get_columns() if hasattr(type(X), "get_columns") else [column for _, column in X.items()]
        columns = [column.to_numpy() for column in own]
    for place, (values, dtype) in enumerate(zip(columns, dtypes, strict=True)):
        # Whole numbers with gaps come as floats.
        if values.dtype.kind == "f" and "int64" in str(dtype).lower() and _is_long(values):
            columns[place] = np.array(own[place].to_pylist() if is_arrow else own[place].to_list(), object)
    rows.values = list(map(_series, columns, names, dtypes))
    rows.categorical = [at for at, dtype in enumerate(dtypes) if str(dtype).lower().startswith(CATEGORICAL)]
    return rows


def _is_long(numbers: NDArray[Any]) -> bool:
    """Whether whole numbers of this size would lose their last digits as floats."""
    return bool(np.fmax.reduce(numbers, axis=None) >= EXACT or np.fmin.reduce(numbers, axis=None) <= -EXACT)


def restore_categories(X: Any, categories: Sequence[tuple[str, list[str], bool]]) -> Any:
    """A pandas frame with the categories that a file had, such as "None", where `read_csv` has made them NaN."""
    for name, values, has_gaps in categories if hasattr(X, "fillna") and hasattr(X, "columns") else ():
        lost = PANDAS_GAPS.intersection(values)
        if not lost or list(X.columns).count(name) != 1 or not X[name].hasnans or X[name].isin(lost).any():
            continue
        if has_gaps or len(lost) > 1:
            raise ValueError(
                f"column {name!r} of X has NaN, which may be missing or the category {min(lost)!r}, since pandas reads "
                "both so. Read the file with keep_default_na=False, or write missing cells as empty texts."
            )
        X = X.assign(**{name: X[name].astype(object).where(X[name].notna(), min(lost))})
    return X


def _series(values: NDArray[Any], name: object, dtype: object = None) -> Series:
    if values.ndim != 1 or values.dtype.kind == "c":
        raise ValueError(UNREADABLE.format(name))
    match values.dtype.kind:
        case "i" | "u" if _is_long(values):
            pass
        case "b" | "i" | "u" | "f":
            return np.require(values, np.float64, ["C", "A"])
        case "M":
            has_zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
            return Times((values - np.datetime64(0, "s")) / np.timedelta64(1, "s"), "instants" if has_zone else "dates")
        case "m":
            return Times(np.require(values / np.timedelta64(1, "s"), np.float64), "durations")
    cells = values.tolist()
    try:
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise ValueError(UNREADABLE.format(name)) from error
    return list(map(_text, places)), np.fromiter(map(places.__getitem__, cells), np.uint32, len(cells))


def is_gap(cell: object) -> bool:
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "<NA>", "NaT")


def _text(cell: object) -> str:
    return "" if is_gap(cell) else cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
