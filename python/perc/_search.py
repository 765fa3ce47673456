"""The search of `perc tune`."""

import json
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Generic, Literal, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import clone

from . import _native
from ._base import MLP
from ._calls import call

Estimator = TypeVar("Estimator", bound=MLP)


@dataclass(frozen=True)
class Tuned(Generic[Estimator]):
    """What a search found."""

    # A copy of the estimator that was given, which holds the winner.
    estimator: Estimator
    # The best first: each one's "trial", "round", "loss", "score" and "settings".
    leaderboard: list[dict[str, Any]] = field(repr=False)
    # What `perc train` needs, besides the estimator's own settings, to train the winner.
    flags: list[str]


def tune(
    estimator: Estimator,
    X: Any,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    trials: int = 64,
    seconds: float | None = None,
    executor: Literal["local", "ray"] = "local",
) -> Tuned[Estimator]:
    """Searches for what the estimator's parameters leave open, and trains the winner.

    `seconds` tries as many settings as end in about that time, in place of `trials`. With `executor="ray"` the
    populations of trials run on the Ray cluster that this program has joined, or that runs on this machine.
    """
    if not isinstance(estimator, MLP):
        raise TypeError("tune takes a perc.MLPClassifier or a perc.MLPRegressor first, and then the data")
    if executor not in ("local", "ray"):
        raise ValueError(f'executor must be "local" or "ray", not {executor!r}')
    if trials < 1 or (seconds is not None and not seconds > 0):
        raise ValueError("trials and seconds must be above 0")
    winner: Estimator = clone(estimator)
    rows, classes = winner._examples(X, y, sample_weight, None)
    flags = winner._flags(rows)
    if executor == "local":
        time = None if seconds is None else timedelta(seconds=seconds)
        trained, leaderboard, own = call(_native.tune, rows, winner._settings(flags), trials, time)
    elif seconds is None:
        from . import _ray

        trained, leaderboard, own = _ray.tune(rows, flags, trials, winner.n_jobs, bool(winner.verbose))
    else:
        raise ValueError("a search on Ray takes trials, not seconds")
    return Tuned(winner._finish(trained, classes, rows), json.loads(leaderboard), own)
