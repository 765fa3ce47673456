"""Sets perc's scores beside scikit-learn's, and prints them as tables.

    python benches/accuracy.py tables FOLDER...    the defaults, beside an MLP and gradient boosting
    python benches/accuracy.py search FOLDER...    perc tune, beside RandomizedSearchCV over as many MLPs
    python benches/accuracy.py metrics FOLDER...   perc eval, beside scikit-learn's metrics of perc predict
    python benches/accuracy.py shuffled FOLDER...  the defaults, with the training targets shuffled

Each FOLDER has train.csv and test.csv, with a column `target`. It is a number if the folder's name ends in `-number`,
and otherwise a class. This needs pandas and scikit-learn, and a release build of perc.
"""

import argparse
import io
import json
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn import metrics
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RandomizedSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PERC = Path(__file__).parent.parent / "target/release/perc"
TRIALS = 64

Row = dict[str, float]


@dataclass
class Table:
    folder: Path
    scratch: Path
    seeds: int

    @property
    def is_number(self) -> bool:
        return self.folder.name.endswith("-number")

    @property
    def model(self) -> Path:
        return self.scratch / "model.safetensors"

    def fit(self, command: str, *flags: object, training: Path | None = None) -> Any:
        task = "regression" if self.is_number else "classification"
        data = [training or self.folder / "train.csv", "--test", self.folder / "test.csv", "--task", task]
        return json.loads(perc(command, *data, "--output", self.model, "--json", *flags))

    def score(self, part: Any) -> float:
        return float(part["r2" if self.is_number else "accuracy"])

    def mlp(self) -> Any:
        if not self.is_number:
            return MLPClassifier(max_iter=300, random_state=0)
        return TransformedTargetRegressor(MLPRegressor(max_iter=300, random_state=0), transformer=StandardScaler())

    def peer(self, name: str, model: Any) -> Row:
        """Fits a model to scaled numbers and one-hot categories. Its time leaves reading and encoding out."""
        training, test = (pd.read_csv(self.folder / file) for file in ["train.csv", "test.csv"])
        answers, test_answers = training.pop("target"), test.pop("target")
        numbers = list(training.select_dtypes("number").columns)
        encoder = make_column_transformer(
            (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(training.columns.difference(numbers))),
        )
        inputs, start = encoder.fit_transform(training), time.perf_counter()
        model.fit(inputs, answers)
        seconds = time.perf_counter() - start
        return {name: model.score(encoder.transform(test), test_answers), f"{name}, s": seconds}


def perc(*arguments: object) -> str:
    return subprocess.run([PERC, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def own(table: Table, command: str, *flags: object) -> Row:
    results = [table.fit(command, *flags, "--seed", seed) for seed in range(table.seeds)]
    score = float(np.mean([table.score(result["test"]) for result in results]))
    return {"perc": score, "perc, s": float(np.mean([result["seconds"] for result in results]))}


def tables(table: Table) -> Row:
    boosting = (HistGradientBoostingRegressor if table.is_number else HistGradientBoostingClassifier)(random_state=0)
    return own(table, "train") | table.peer("MLP", table.mlp()) | table.peer("boosting", boosting)


def search(table: Table) -> Row:
    space = {
        "hidden_layer_sizes": [(64,), (128,), (256,), (64, 64), (128, 128), (64, 64, 64)],
        "learning_rate_init": loguniform(3e-4, 1e-2),
        "alpha": loguniform(1e-5, 10),
    }
    space = {("regressor__" if table.is_number else "") + name: values for name, values in space.items()}
    peer = RandomizedSearchCV(table.mlp(), space, n_iter=TRIALS, n_jobs=-1, random_state=0)
    return own(table, "tune", "--trials", TRIALS) | table.peer("RandomizedSearchCV", peer)


def agreement(table: Table) -> Row:
    table.fit("train", "--members", 2, "--epochs", 3)
    test = table.folder / "test.csv"
    score = json.loads(perc("eval", table.model, test, "--json"))
    rows = pd.read_csv(io.StringIO(perc("predict", table.model, test, "--keep", "target")), dtype=str)
    actual, predicted = rows.pop("target"), rows.pop("prediction")
    if table.is_number:
        actual, predicted = actual.astype(float), predicted.astype(float)
        pairs = [
            (score["r2"], metrics.r2_score(actual, predicted)),
            (score["rmse"] / metrics.root_mean_squared_error(actual, predicted), 1),
            (score["mae"] / metrics.mean_absolute_error(actual, predicted), 1),
        ]
    else:
        # perc names a class 1 where the file has 1.0.
        names, actual = [each["name"] for each in score["classes"]], actual.str.removesuffix(".0")
        shares = metrics.precision_recall_fscore_support(actual, predicted, labels=names, zero_division=0)
        aucs = [metrics.roc_auc_score(actual == name, rows[f"p_{name}"].astype(float)) for name in actual.unique()]
        pairs = [
            (score["accuracy"], metrics.accuracy_score(actual, predicted)),
            (score["balanced_accuracy"], metrics.balanced_accuracy_score(actual, predicted)),
            (score["f1"], metrics.f1_score(actual, predicted, average="macro")),
            (score["auc"], np.mean(aucs)),
            (score["confusion"], metrics.confusion_matrix(actual, predicted, labels=names)),
            ([[each[name] for each in score["classes"]] for name in ["precision", "recall", "f1", "rows"]], shares),
        ]
    return {"largest difference": max(float(np.abs(np.subtract(got, want)).max()) for got, want in pairs)}


def shuffled(table: Table) -> Row:
    training, path = pd.read_csv(table.folder / "train.csv"), table.scratch / "shuffled.csv"
    training.assign(target=np.random.default_rng(0).permutation(training["target"])).to_csv(path, index=False)
    result = table.fit("train", training=path)
    row: Row = {}
    for part in ["validation", "test"]:
        row |= {part: table.score(result[part]), f"{part}, constant guess": result["baselines"][part]["constant"]}
    return row


def without_repeats(folder: Path, scratch: Path) -> Path:
    """A copy whose test rows all have inputs that no training row has."""
    training, test = (pd.read_csv(folder / file, dtype=str) for file in ["train.csv", "test.csv"])
    marked = test.merge(training.drop(columns="target").drop_duplicates(), how="left", indicator=True)
    copy = Path(shutil.copytree(folder, scratch / folder.name))
    marked[marked.pop("_merge") == "left_only"].to_csv(copy / "test.csv", index=False)
    return copy


def main() -> None:
    jobs: dict[str, Callable[[Table], Row]] = {
        "tables": tables,
        "search": search,
        "metrics": agreement,
        "shuffled": shuffled,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=1, help="perc's figures are means over this many")
    parser.add_argument("--unseen", action="store_true", help="leave out the test rows that repeat training rows")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    def show(name: str, row: Row) -> None:
        cells = (f"{value:.1f}" if title.endswith(", s") else f"{value:.4g}" for title, value in row.items())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        for folder in arguments.folders:
            data = without_repeats(folder, Path(scratch)) if arguments.unseen else folder
            rows.append(jobs[arguments.job](Table(data, Path(scratch), arguments.seeds)))
            if len(rows) == 1:
                print(f"| Set | {' | '.join(rows[0])} |\n|{'---|' * (len(rows[0]) + 1)}")
            show(folder.name, rows[-1])
    show("Mean", {title: float(np.mean([row[title] for row in rows])) for title in rows[0]})


if __name__ == "__main__":
    main()
