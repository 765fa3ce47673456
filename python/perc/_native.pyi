from collections.abc import Callable, Sequence
from datetime import timedelta
from os import PathLike
from typing import TypeAlias, TypedDict, TypeVar, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from ._rows import Rows

__version__: str
# Each option that has a parameter, with that parameter.
PARAMETERS: list[tuple[str, str]]
# The options that name columns.
COLUMNS: list[str]

_T = TypeVar("_T")
# A result, and the notes that the user should see.
_Noted: TypeAlias = tuple[_T, list[str]]
# The winner, the leaderboard as JSON, and the winner's flags.
_Tuned: TypeAlias = tuple[Trained, str, list[str]]

@type_check_only
class Trained(TypedDict):
    model: Model
    validation: float | None
    epochs: float
    summary: str

@final
class Settings:
    def __new__(
        cls, named: Sequence[tuple[str, Sequence[str]]], threads: int, progress: Callable[[str], object] | None
    ) -> Settings: ...

@final
class Model:
    width: int
    columns: list[str] | None
    classes: list[str] | None
    targets: list[str]
    categories: list[tuple[str, list[str], bool]]
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def find_class(self, label: str) -> int | None: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    def export(self, path: str | PathLike[str]) -> None: ...
    def predict(self, rows: Rows, settings: Settings) -> _Noted[NDArray[np.float64]]: ...

@final
class Learner:
    @staticmethod
    def of(model: Model | None) -> Learner: ...
    def learn(self, rows: Rows, settings: Settings) -> _Noted[tuple[Learner, Model, float]]: ...

@final
class Search:
    @staticmethod
    def draw(rows: Rows, settings: Settings, trials: int) -> _Noted[Search]: ...
    def rows(self) -> NDArray[np.uint8]: ...
    def gains_from_a_gpu(self) -> bool: ...
    def jobs(self) -> list[bytes]: ...
    def take(self, result: bytes) -> None: ...
    def finish(self, settings: Settings) -> _Noted[_Tuned]: ...

def main(words: Sequence[str]) -> int: ...
def train(rows: Rows, settings: Settings, start: Model | None) -> _Noted[Trained]: ...
def tune(rows: Rows, settings: Settings, trials: int, time: timedelta | None) -> _Noted[_Tuned]: ...
def work(rows: NDArray[np.uint8], job: bytes, settings: Settings) -> _Noted[bytes]: ...
