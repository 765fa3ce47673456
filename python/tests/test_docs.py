"""The manual's examples run, on small made-up files with the names that they use."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


def write_files(folder):
    random, rows = np.random.default_rng(0), 40
    area, flags = random.uniform(30, 200, rows), np.arange(rows) % 2
    houses = pd.DataFrame(
        {"area": area, "rooms": area // 40, "town": np.where(flags, "Rome", "Oslo"), "price": area**2}
    )
    for name in ("houses", "new", "march"):
        houses.to_csv(folder / f"{name}.csv", index=False)
    houses.assign(left=flags).to_csv(folder / "churn.csv", index=False)
    for name in ("titanic", "test"):
        houses.assign(PassengerId=range(rows), Survived=flags).to_csv(folder / f"{name}.csv", index=False)
    (folder / "pieces.csv").write_text("1,0,0\n-1,0,1\n0,1,0\n0,-1,1\n")
    (folder / "mnist").mkdir()
    pixels = random.integers(0, 256, (rows, 28, 28), np.uint8)
    np.savez(folder / "mnist/all.npz", x=pixels, y=np.arange(rows) % 10)
    for number, image in enumerate(pixels):
        for name in (f"photos/{number % 2}", "new"):
            (folder / name).mkdir(parents=True, exist_ok=True)
            (folder / name / f"{number}.bmp").write_bytes(bitmap(image))


def bitmap(grey):
    sizes = np.array([54 + 3 * grey.size, 0, 54, 40, *grey.shape, 24 << 16 | 1, 0, 0, 0, 0, 0, 0], "<u4")
    return b"BM" + sizes.tobytes() + grey.repeat(3).tobytes()


def shell(block):
    """Runs the lines that call perc. scripts/check-install covers those that build it."""
    for line in block.replace("\\\n", "").splitlines():
        if line.startswith("perc "):
            # Only how long a run takes is changed.
            line = re.sub(r"--time \w+", "--time 1s", re.sub(r"--(epochs|runs|trials) \d+", r"--\1 2", line))
            script = f'perc() {{ "$0" -m perc "$@"; }}; {line}'
            done = subprocess.run(["sh", "-c", script, sys.executable], check=False, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.filterwarnings("ignore::perc.DataWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples(page, tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WGPU_BACKEND", "noop")
    monkeypatch.setenv("PERC_MIRROR", "no mirror")
    names = {}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "sh":
            shell(block)
        # test_ray.py has the cluster, and PyTorch is too large to install for a test.
        elif "import ray" not in block and ("torch" not in block or importlib.util.find_spec("torch")):
            exec(block, names)  # noqa: S102
