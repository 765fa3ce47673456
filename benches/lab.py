"""Times `perc lab subgradient` beside the same runs in NumPy and in JAX, and prints a table of docs/performance.md.

It needs a release build, and the packages in benches/requirements.txt. Nothing else should be running.
"""

import argparse
import json
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compare import HERE, output, print_row

Floats = NDArray[np.float32]
DEVIATION = 0.05**0.5
# Runs, steps, and the pieces and dimension of a made-up instance, or None for the built-in one.
CASES = [(4096, 5000, None), (100, 5000, None), (20_000, 1000, (37, 6)), (1000, 2000, (701, 133))]


@dataclass(frozen=True)
class Job:
    slopes: Floats
    offsets: Floats
    runs: int
    steps: int


def with_numpy(job: Job) -> Callable[[], Floats]:
    """All runs side by side, in f32 and in place. Calling the result gives each run's least value."""

    def run() -> Floats:
        random, every_run = np.random.Generator(np.random.SFC64(0)), np.arange(job.runs)
        points = np.zeros((job.runs, job.slopes.shape[1]), np.float32)
        best, moves = np.full(job.runs, np.inf, np.float32), np.empty_like(points)
        heights = np.empty((job.runs, len(job.offsets)), np.float32)
        for k in range(1, job.steps + 1):
            np.matmul(points, job.slopes.T, out=heights)
            heights += job.offsets
            highest = heights.argmax(axis=1)
            np.minimum(best, heights[every_run, highest], out=best)
            random.standard_normal(dtype=np.float32, out=moves)
            moves *= DEVIATION
            moves += job.slopes[highest]
            moves /= k
            points -= moves
        return best

    return run


def with_jax(job: Job, device: str) -> Callable[[], Floats]:
    """One run as a `scan`, and all of them by `vmap`, compiled before they are timed."""
    import jax

    jax.config.update("jax_platform_name", device)
    slopes, offsets = jax.numpy.asarray(job.slopes), jax.numpy.asarray(job.offsets)

    def one_run(key: Any) -> Any:
        def step(state: tuple[Any, Any], k: Any) -> tuple[tuple[Any, Any], None]:
            point, best = state
            heights = slopes @ point + offsets
            noise = DEVIATION * jax.random.normal(jax.random.fold_in(key, k), point.shape)
            return (point - (slopes[heights.argmax()] + noise) / k, jax.numpy.minimum(best, heights.max())), None

        start = (jax.numpy.zeros(slopes.shape[1]), jax.numpy.float32(np.inf))
        return jax.lax.scan(step, start, jax.numpy.arange(1, job.steps + 1))[0][1]

    keys = jax.random.split(jax.random.key(0), job.runs)
    compiled = jax.jit(jax.vmap(one_run)).lower(keys).compile()
    return lambda: np.asarray(compiled(keys))


def instance(shape: tuple[int, int] | None) -> Floats:
    """A row for each piece. Slopes with a mean of zero keep the function bounded."""
    if shape is None:
        return np.loadtxt(HERE.parent / "data/piecewise.csv", np.float32, delimiter=",", skiprows=1)
    pieces = np.random.default_rng(0).standard_normal((shape[0], shape[1] + 1), np.float32)
    pieces -= pieces.mean(axis=0)
    return pieces


def measure(command: list[str], peers: dict[str, Callable[[], Floats]]) -> dict[str, float]:
    """The seconds of each rival. A peer whose mean gap is not perc's has not done the same job."""
    start = time.perf_counter()
    own = json.loads(output(command))
    times = {"perc, whole command": time.perf_counter() - start, "perc": own["run_seconds"]}
    for name, run in peers.items():
        start = time.perf_counter()
        gaps = run() - own["optimum"]
        times[name] = time.perf_counter() - start
        if abs(gaps.mean() - own["checkpoints"][-1]["mean_gap"]) > 8 * gaps.std() / len(gaps) ** 0.5 + 1e-5:
            raise SystemExit(f"{name} ends with a mean gap of {gaps.mean()}, and perc with {own['checkpoints'][-1]}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many runs")
    parser.add_argument("--perc", type=Path, default=HERE.parent / "target/release/perc")
    options = parser.parse_args()
    for number, (runs, steps, shape) in enumerate(CASES):
        pieces = instance(shape)
        job = Job(np.ascontiguousarray(pieces[:, :-1]), pieces[:, -1].copy(), runs, steps)
        peers = ({"NumPy": with_numpy(job)} if options.device == "cpu" else {}) | {"JAX": with_jax(job, options.device)}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "pieces.csv"
            np.savetxt(path, pieces, "%.9g", delimiter=",")
            flags = f"--runs {runs} --steps {steps} --device {options.device} --json".split()
            command = [str(options.perc), "lab", "subgradient", "--problem", str(path), *flags]
            rounds = [measure(command, peers) for _ in range(options.rounds)]
        times = {name: statistics.median(times[name] for times in rounds) for name in rounds[0]}
        if number == 0:
            print_row(["Pieces x dimension", "Runs", "Steps", *times, *(f"{name} / perc" for name in peers)], True)
        sizes = [f"{len(pieces)} x {job.slopes.shape[1]}", f"{runs:,}", f"{steps:,}"]
        leads = [f"{times[name] / times['perc']:.1f}" for name in peers]
        print_row([*sizes, *(f"{seconds:#.3g} s" for seconds in times.values()), *leads])


if __name__ == "__main__":
    main()
