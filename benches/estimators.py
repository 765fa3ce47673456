"""Times the Python estimators beside scikit-learn's and the command, and prints the table of docs/performance.md.

It needs the package and a release build. Nothing else should be running.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.neural_network
from numpy.typing import NDArray

import perc
from compare import HERE, figure, print_row

# A call that is over sooner is repeated for this long.
PASS_SECONDS = 1.0


@dataclass(frozen=True)
class Case:
    kind: str
    rows: int
    width: int
    dtype: str
    hidden: tuple[int, ...]
    epochs: int

    def examples(self) -> tuple[NDArray[Any], NDArray[Any]]:
        random = np.random.default_rng(0)
        X = random.standard_normal((self.rows, self.width))
        if self.kind == "pixels":
            # Ink in the middle of each image, as in handwriting.
            side = np.hanning(round(self.width**0.5))
            middle = np.outer(side, side).ravel()
            X = np.round(255 * (X + 1.2 * middle - 1).clip(0, 1) * (middle > 0.1)) / 255
        scores = (X - X.mean(axis=0)) @ random.standard_normal((self.width, 10))
        return X.astype(self.dtype), scores[:, 0] if self.kind == "regression" else scores.argmax(axis=1)


CASES = [
    Case("table", 200, 20, "float64", (100,), 200),
    Case("regression", 200, 10, "float64", (64, 64), 200),
    Case("pixels", 200, 784, "float32", (100,), 50),
    Case("table", 60_000, 20, "float64", (100,), 10),
    Case("regression", 60_000, 54, "float32", (128, 128), 10),
    Case("pixels", 60_000, 784, "float32", (100,), 10),
    Case("table", 60_000, 784, "float32", (100,), 10),
    Case("table", 60_000, 784, "float64", (256, 128), 5),
]


def seconds(run: Callable[[], object]) -> float:
    # The rival's threads spin for a while after its last call.
    time.sleep(0.3)
    times: list[float] = []
    while sum(times) < PASS_SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(case: Case, command: Path, folder: Path, rounds: int) -> dict[str, float]:
    X, y = case.examples()
    batch, name = min(200, case.rows), "MLPRegressor" if case.kind == "regression" else "MLPClassifier"
    shared = {"hidden_layer_sizes": case.hidden, "max_iter": case.epochs, "batch_size": batch, "early_stopping": False}
    shared["solver"] = "adam"
    own = getattr(perc, name)(**shared, device="cpu")
    peer = getattr(sklearn.neural_network, name)(**shared, n_iter_no_change=case.epochs)
    np.savez(folder / "rows.npz", X=X.reshape(-1, 28, 28) if case.kind == "pixels" else X, y=y)
    flags = (
        f"--single --hidden {','.join(map(str, case.hidden))} --epochs {case.epochs} --batch {batch} --validation none"
        " --optimizer adam"
    )

    def run(words: str) -> None:
        quiet = subprocess.DEVNULL
        subprocess.run([command, *words.split(), "--device=cpu"], cwd=folder, stdout=quiet, stderr=quiet, check=True)

    jobs: dict[str, Callable[[], object]] = {
        "fit": lambda: own.fit(X, y),
        "peer fit": lambda: peer.fit(X, y),
        "train": lambda: run(f"train rows.npz {flags}"),
        "predict": lambda: own.predict(X),
        "peer predict": lambda: peer.predict(X),
        "command predict": lambda: run("predict rows.safetensors rows.npz"),
    }
    times = [{job: seconds(run) for job, run in jobs.items()} for _ in range(rounds)]
    return {job: statistics.median(each[job] for each in times) for job in jobs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", type=int, default=range(len(CASES)), help="rows of the table, from 0")
    parser.add_argument("--rounds", type=int, default=1, help="each figure is the median of this many runs")
    parser.add_argument("--perc", type=Path, default=HERE.parent / "target/release/perc")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rivals = ["scikit-learn", "Its time / perc's", "The command"]
    print_row(["Data", "Hidden", "Epochs", "`fit`", *rivals, "`predict`", *rivals], header=True)
    for case in (CASES[number] for number in options.cases):
        with tempfile.TemporaryDirectory() as folder:
            times = list(measure(case, options.perc, Path(folder), options.rounds).values())
        cells = [
            f"{case.kind}, {case.rows:,} x {case.width}, {case.dtype}",
            ",".join(map(str, case.hidden)),
            str(case.epochs),
        ]
        for own, peer, command in (times[:3], times[3:]):
            cells += [figure(1e3 * own), figure(1e3 * peer), f"{peer / own:.1f}", figure(1e3 * command)]
        print_row(cells)


if __name__ == "__main__":
    main()
