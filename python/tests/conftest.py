import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs the package's `perc` command in a scratch folder, which becomes the test's own too."""
    monkeypatch.chdir(tmp_path)

    def run(words):
        done = subprocess.run(
            [sys.executable, "-m", "perc", *words.split()], check=False, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def answers(command):
    """What `perc predict` prints."""
    return lambda words: pd.read_csv(io.StringIO(command(f"predict {words}")), keep_default_na=False)


@pytest.fixture
def houses():
    """A table with every kind of column, and gaps."""
    random, rows = np.random.default_rng(0), 400
    area, town = random.uniform(30, 200, rows), random.choice(["New York", "rome", "Zürich"], rows)
    table = pd.DataFrame(
        {
            "area": area,
            "height": 1e9 + random.normal(size=rows),
            "town": town,
            "garden": random.choice(["yes", "no"], rows),
            "floor": random.integers(0, 12, rows),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 30_000, rows), "h"),
            "price": 1000 * area * np.where(town == "rome", 1, 2) + random.normal(0, 5000, rows),
            "kind": np.where(area > 140, "villa", np.where(town == "rome", "Flat", "loft")),
        }
    )
    for offset, column in enumerate(["area", "town", "garden", "sold"]):
        table.loc[offset::23, column] = None
    return table


@pytest.fixture
def blobs():
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    return random.normal(size=(300, 5)) + 4 * np.eye(3, 5)[y], y
