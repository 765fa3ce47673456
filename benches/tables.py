"""Sets perc beside CatBoost and LightGBM, with their defaults, and prints the tables of docs/accuracy.md.

    python benches/tables.py FOLDER                            the test error and the time of `perc train`
    python benches/tables.py FOLDER train 'train --single' tune    the same for each of these commands
    python benches/tables.py FOLDER --shuffled 4               with so many shuffled copies of every column added
    python benches/tables.py FOLDER --python                   the times of `fit` and `predict`, which need the package

FOLDER has a CSV file for each table, which may be gzipped. Its target is the column `target`, or else the last. That is
a class if it is text or has up to 10 values. A seeded quarter of the rows is the test. The error is the log loss, or
the RMSE. A command's time is all of it, and a peer's leaves reading out. Nothing else should be running.
"""

import argparse
import io
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import catboost
import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

PERC = Path(__file__).parent.parent / "target/release/perc"
MOST_CLASSES = 10
PREDICTED_ROWS = 100_000


@dataclass
class Table:
    name: str
    rows: pd.DataFrame
    # The numbers, or each class's place among the `classes`, which are none in regression.
    targets: NDArray[Any]
    classes: int
    is_test: NDArray[np.bool_]

    @classmethod
    def read(cls, path: Path, copies: int) -> "Table":
        rows = pd.read_csv(path, keep_default_na=False, na_values=[""])
        target = rows.pop("target" if "target" in rows else rows.columns[-1])
        targets, classes = target.to_numpy(), 0
        if target.dtype.kind not in "iuf" or target.nunique() <= MOST_CLASSES:
            names, targets = np.unique(targets.astype(str), return_inverse=True)
            classes = len(names)
        random = np.random.default_rng(0)
        is_test = random.permutation(len(rows)) % 4 == 3
        shuffled = {f"{name} {copy}": random.permutation(rows[name]) for copy in range(copies) for name in rows}
        rows = pd.concat([rows, pd.DataFrame(shuffled, index=rows.index)], axis=1)
        return cls(path.name.split(".")[0], rows, targets, classes, is_test)

    @property
    def texts(self) -> list[str]:
        return [name for name in self.rows if self.rows[name].dtype.kind not in "iuf"]

    def error(self, answers: NDArray[Any]) -> float:
        truth = self.targets[self.is_test]
        if self.classes:
            return float(-np.log(answers[np.arange(len(truth)), truth].clip(1e-7)).mean())
        return float(np.sqrt(np.mean((answers - truth) ** 2)))

    def save(self, folder: Path) -> None:
        targets = self.targets[~self.is_test]
        training = self.rows[~self.is_test].copy()
        training.assign(target=[f"k{place}" for place in targets] if self.classes else targets).to_csv(
            folder / "train.csv", index=False
        )
        self.rows[self.is_test].to_csv(folder / "test.csv", index=False)


def seconds(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def with_catboost(table: Table) -> tuple[Any, pd.DataFrame]:
    kind = catboost.CatBoostClassifier if table.classes else catboost.CatBoostRegressor
    rows = table.rows.fillna(dict.fromkeys(table.texts, "NA")).astype(dict.fromkeys(table.texts, object))
    return kind(verbose=0, cat_features=table.texts, allow_writing_files=False), rows


def with_lightgbm(table: Table) -> tuple[Any, pd.DataFrame]:
    kind = lightgbm.LGBMClassifier if table.classes else lightgbm.LGBMRegressor
    rows = table.rows.fillna(dict.fromkeys(table.texts, "NA")).astype(dict.fromkeys(table.texts, "category"))
    return kind(verbose=-1), rows.set_axis([f"x{place}" for place in range(rows.shape[1])], axis=1)


def run_peer(table: Table, model: Any, rows: pd.DataFrame) -> list[float]:
    taken = seconds(model.fit, rows[~table.is_test], table.targets[~table.is_test])
    return [table.error((model.predict_proba if table.classes else model.predict)(rows[table.is_test])), taken]


def perc(*words: object) -> bytes:
    return subprocess.run([PERC, *map(str, words)], check=True, capture_output=True).stdout


def run_command(table: Table, command: str, folder: Path) -> list[float]:
    model = folder / "model.safetensors"
    task = "classification" if table.classes else "regression"
    taken = seconds(perc, *shlex.split(command), folder / "train.csv", "--task", task, "--output", model)
    answers = pd.read_csv(io.BytesIO(perc("predict", model, folder / "test.csv")))
    columns = [f"p_k{place}" for place in range(table.classes)] or "prediction"
    return [table.error(answers[columns].to_numpy()), taken]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def compare_errors(tables: list[Table], commands: list[str], folder: Path) -> None:
    print_header("Table", "CatBoost: error, s", "LightGBM", *(f"`{command}`" for command in commands))
    ratios = []
    for table in tables:
        table.save(folder)
        base, *others = (run_peer(table, *peer(table)) for peer in (with_catboost, with_lightgbm))
        others += [run_command(table, command, folder) for command in commands]
        ratios.append(np.array(others) / base)
        cells = (f"{error / base[0]:.3f}, {taken:.2f}" for error, taken in others)
        print_row(table.name, f"{base[0]:.4g}, {base[1]:.2f}", *cells)
    means = np.exp(np.log(ratios).mean(axis=0))
    print_row("Geometric mean, over CatBoost's", "1, 1", *(f"{error:.3f}, {taken:.3f}" for error, taken in means))


def compare_python(tables: list[Table], folder: Path) -> None:
    from perc import MLPClassifier, MLPRegressor

    print_header("Table", "Command, s", "`fit`, s", "100,000 rows, ms", "CatBoost", "One row, ms", "CatBoost")
    for table in tables:
        table.save(folder)
        ours = MLPClassifier() if table.classes else MLPRegressor()
        theirs, their_rows = with_catboost(table)
        run_peer(table, theirs, their_rows)
        training = table.rows[~table.is_test], table.targets[~table.is_test]
        rounds = [(run_command(table, "train", folder)[1], seconds(ours.fit, *training)) for _ in range(3)]
        times = list(np.median(rounds, axis=0))
        for count, repeats in (PREDICTED_ROWS, 3), (1, 101):
            for model, rows in (ours, table.rows), (theirs, their_rows):
                some = rows.sample(count, replace=True, random_state=0)
                times.append(1000 * statistics.median(seconds(model.predict, some) for _ in range(repeats)))
        print_row(table.name, *(f"{taken:.3g}" for taken in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("commands", nargs="*", default=["train"])
    parser.add_argument("--shuffled", type=int, default=0)
    parser.add_argument("--python", action="store_true")
    arguments = parser.parse_args()
    tables = [Table.read(path, arguments.shuffled) for path in sorted(arguments.folder.glob("*.csv*"))]
    with tempfile.TemporaryDirectory() as folder:
        if arguments.python:
            compare_python(tables, Path(folder))
        else:
            compare_errors(tables, arguments.commands, Path(folder))


if __name__ == "__main__":
    main()
