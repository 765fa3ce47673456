"""Parameters go to the library as the flags of `perc train`, and its messages come back in terms of parameters."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, ParamSpec, TypeVar

from . import _native

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The parameter that stands for a flag. Any other flag is a key of `options`.
PARAMETERS = {
    "activation": "activation",
    "allow-drift": "allow_drift",
    "batch": "batch_size",
    "bins": "bins",
    "categorical": "categorical",
    "decay": "weight_decay",
    "device": "device",
    "dropout": "dropout",
    "early-stopping": "early_stopping",
    "epochs": "max_iter",
    "hidden": "hidden_layer_sizes",
    "ignore": "ignore",
    "members": "members",
    "optimizer": "solver",
    "rate": "learning_rate_init",
    "schedule": "learning_rate",
    "seed": "random_state",
    "use": "use",
    "validation": "validation_fraction",
}
# The flags that take no value, and those that are repeated for each.
SWITCHES = {"allow-drift", "allow-large", "match-case", "no-matching", "plain", "single"}
COLUMNS = {"categorical", "group", "ignore", "numeric", "target", "time-order", "use"}
NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e-?[0-9]+)?"
# A flag, with its value where one is advised. What stands in quotes is the user's own text, or a command.
FLAG = re.compile(
    r'"[^"\n]*"|`[^`\n]*`|(?P<verb>(?:[Pp]ass|Try|[Ww]ith) )?--(?P<flag>[a-z][a-z-]*)(?: <[^>]*>)?'
    rf"(?: (?P<number>(?:none|no|{NUMBER})\b)|(?(verb) (?P<value>\w[\w-]*(?:\.\w+)*(?:=[\w%‰]+)?)|(?!)))?"
)


class DataWarning(UserWarning):
    """Something about the data that may make a model or its answers worse than they seem."""


def settings(flags: Mapping[str, Any], n_jobs: int | None, verbose: bool = False) -> _native.Settings:
    return call(_parse, tuple(word for flag in flags.items() for word in _spell(*flag)), n_jobs, verbose)


@lru_cache(maxsize=64)
def _parse(words: tuple[str, ...], n_jobs: int | None, verbose: bool) -> tuple[_native.Settings, list[str]]:
    return _native.Settings(words, _threads(n_jobs), say if verbose else None), []


def _spell(flag: str, value: Any) -> Iterator[str]:
    if value is None or flag in SWITCHES:
        yield from [f"--{flag}"] if value else []
    elif flag == "distort" and isinstance(value, bool):
        yield f"--{flag}={value:d}"
    elif isinstance(value, str) or not hasattr(value, "__iter__"):
        yield f"--{flag}={value}"
    elif flag == "unit" and isinstance(value, Mapping):
        yield from (f"--{flag}={column}={unit}" for column, unit in value.items())
    elif flag in COLUMNS:
        yield from (f"--{flag}={column}" for column in value)
    else:
        yield f"--{flag}={','.join(map(str, value))}"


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
    try:
        result, notes = function(*arguments, **named)
    except (ValueError, MemoryError, RuntimeError) as error:
        error.args = tuple(_translate(part) if isinstance(part, str) else part for part in error.args)
        raise
    for note in notes:
        warnings.warn(_translate(note), DataWarning, stacklevel=_depth())
    return result


def _depth() -> int:
    """The level, from `call`, of the first caller outside this package."""
    depth, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        depth, frame = depth + 1, frame.f_back
    return depth


def _translate(message: str) -> str:
    def parameter(found: re.Match[str]) -> str:
        if found["flag"] is None:
            return found[0]
        flag, value = found["flag"], found["value"] or found["number"]
        name = "warm_start" if flag == "from" else PARAMETERS.get(flag)
        if value is None:
            text = name or f"options[{flag!r}]"
        else:
            text = f"{name}={_literal(flag, value)}" if name else f"options={{{flag!r}: {_literal(flag, value)}}}"
        return f"{found['verb'] or ''}`{text}`"

    return FLAG.sub(parameter, message)


def _literal(flag: str, value: str) -> str:
    """A flag's value as Python spells it."""
    if flag in COLUMNS and value.isdecimal():
        return str(int(value) - 1)
    return value if re.fullmatch(NUMBER, value) else {"no": "False", "yes": "True"}.get(value, repr(value))
