"""Times perc beside its peers, and prints the tables of docs/performance.md.

It needs a release build, and the packages in benches/requirements.txt. Nothing else should be running.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from peers import CHUNK, PREDICTED_ROWS, ROWS

HERE = Path(__file__).parent
WORKLOADS = ["online", "classic", "mnist", "tabular", "sweep", "wide", "large"]
PEERS = {"cpu": ["JAX f32", "scikit-learn", "PyTorch"], "gpu": ["JAX f32", "JAX tf32", "JAX bf16", "PyTorch"]}
# About how long perc takes for the steps of a peer's pass.
PASS_MICROSECONDS = 200_000
# The most multiply-adds forward in a step of a random shape, and the most weights of its population.
MOST_WORK = 2**32
MOST_WEIGHTS = 2**25

Timing = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    perc: Path
    device: str
    rounds: int

    def own(self, *arguments: str) -> Timing:
        timing: Timing = json.loads(output([str(self.perc), "bench", "--json", "--device", self.device, *arguments]))[0]
        if "mixed" in arguments and timing["precision"] != "mixed":
            timing["us_per_step"] = math.nan
        return timing

    def peer(self, name: str, timing: Timing, microseconds: float) -> float:
        """`microseconds` is perc's time for what the peer repeats."""
        steps = min(round(PASS_MICROSECONDS / microseconds), 2000, ROWS // timing["batch"])
        steps = max(steps // CHUNK * CHUNK, CHUNK if self.device == "gpu" or microseconds < PASS_MICROSECONDS else 1)
        # A BLAS that is told which processor it has may be told wrong.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
        command = [sys.executable, str(HERE / "peers.py"), name, json.dumps(timing), str(steps), self.device]
        return float(output(command, environment))

    def medians(self, measure: Callable[[], dict[str, float]]) -> dict[str, float]:
        """Every round times all rivals in turn, so that a machine's slow spells fall on all of them."""
        rounds = [measure() for _ in range(self.rounds)]
        return {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}


def output(command: list[str], environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout


def figure(microseconds: float | None) -> str:
    if microseconds is None or math.isnan(microseconds):
        return ""
    return f"{microseconds:,.0f}" if microseconds >= 100 else f"{microseconds:#.3g}"


def print_row(cells: Sequence[str], header: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + ("\n" + "|---" * len(cells) + "|") * header, flush=True)


def compare_steps(bench: Bench, workloads: list[str]) -> None:
    peers = PEERS[bench.device]
    columns = ["perc", *(["perc mixed"] if bench.device == "gpu" else []), *peers]
    print_row(["Workload", *columns, "Fastest peer / perc"], header=True)
    for workload in workloads:

        def measure(workload: str = workload) -> dict[str, float]:
            timing = bench.own(workload)
            times = {"perc": timing["us_per_step"]}
            if "perc mixed" in columns:
                times["perc mixed"] = bench.own(workload, "--precision", "mixed")["us_per_step"]
            # Only JAX can train a population at once.
            able = [peer for peer in peers if timing["members"] == 1 or peer.startswith("JAX")]
            return times | {peer: bench.peer(peer, timing, times["perc"]) for peer in able}

        times = bench.medians(measure)
        lead = min(times[peer] for peer in peers if peer in times) / times["perc"]
        print_row([f"`{workload}`", *(figure(times.get(column)) for column in columns), f"{lead:.2f}"])


def compare_prediction(bench: Bench, workloads: list[str]) -> None:
    print_row(["Network", "perc", "onnxruntime", "onnxruntime / perc"], header=True)
    for workload in workloads:

        def measure(workload: str = workload) -> dict[str, float]:
            timing = bench.own(workload, "--predict", "--members", "1")
            own = timing["us_per_predicted_row"]
            return {"perc": own, "peer": bench.peer("onnxruntime", timing, own * PREDICTED_ROWS)}

        own, peer = bench.medians(measure).values()
        print_row([f"`{workload}`", figure(own), figure(peer), f"{peer / own:.2f}"])


@dataclass(frozen=True)
class Shape:
    widths: list[int]
    batch: int
    members: int
    optimizer: str

    def arguments(self) -> list[str]:
        flags = f"--batch {self.batch} --members {self.members} --optimizer {self.optimizer}"
        return ["-".join(map(str, self.widths)), *flags.split()]

    def rounded(self) -> "Shape":
        *widths, batch = (-(-size // 32) * 32 for size in (*self.widths, self.batch))
        return Shape(widths, batch, self.members, self.optimizer)


def random_shapes(seed: int) -> Iterator[Shape]:
    """Odd widths, 1 to 8 layers, batches to 8,192, 2 to 1,000 outputs, and in half of them up to 256 members."""
    draw = random.Random(seed)

    def between(least: int, most: int) -> int:
        return round(least * float((most / least) ** draw.random()))

    while True:
        widths = [between(5, 1100) | 1 for _ in range(draw.randint(1, 8))] + [between(2, 1000)]
        shape = Shape(widths, between(1, 8192), draw.choice([1, between(2, 256)]), draw.choice(["sgd", "adam"]))
        weights = shape.members * sum(inputs * outputs for inputs, outputs in pairwise(widths))
        if weights <= MOST_WEIGHTS and weights * shape.batch <= MOST_WORK:
            yield shape


def compare_shapes(bench: Bench, seed: int, count: int) -> None:
    print_row(["Shape", "perc", "JAX f32", "Rounded", "perc / JAX", "perc / rounded"], header=True)
    ratios = []
    for _, shape in zip(range(count), random_shapes(seed), strict=False):

        def measure(shape: Shape = shape) -> dict[str, float]:
            timing, rounded = bench.own(*shape.arguments()), bench.own(*shape.rounded().arguments())
            own = timing["us_per_step"]
            return {"perc": own, "peer": bench.peer("JAX f32", timing, own), "rounded": rounded["us_per_step"]}

        own, *others = bench.medians(measure).values()
        ratios.append([own / other for other in others])
        times = map(figure, (own, *others))
        print_row([" ".join(shape.arguments()), *times, *(f"{ratio:.2f}" for ratio in ratios[-1])])
    for name, summary in (("Median", statistics.median), ("Worst", max)):
        print_row([name, "", "", "", *(f"{summary(column):.2f}" for column in zip(*ratios, strict=True))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["steps", "shapes", "prediction"])
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, help="as perc bench takes them")
    parser.add_argument("--device", choices=list(PEERS), default="cpu")
    parser.add_argument("--rounds", type=int, default=1, help="each figure is the median of this many runs")
    parser.add_argument("--seed", type=int, default=0, help="of the random shapes")
    parser.add_argument("--count", type=int, default=40, help="of the random shapes")
    parser.add_argument("--perc", type=Path, default=HERE.parent / "target/release/perc")
    options = parser.parse_args()
    best = json.loads(output([str(options.perc), "devices", "--json"]))[0]
    if options.device == "gpu" and (best["kind"] in ("software", "cpu") or options.table == "prediction"):
        sys.exit("--device gpu needs a real GPU, and serves the tables of steps and shapes")
    bench = Bench(options.perc, options.device, options.rounds)
    if options.table == "shapes":
        compare_shapes(bench, options.seed, options.count)
    else:
        (compare_steps if options.table == "steps" else compare_prediction)(bench, options.workloads)


if __name__ == "__main__":
    main()
