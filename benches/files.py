"""Times perc beside the usual readers of each format, and prints the tables of docs/performance.md.

It needs a release build, GNU time, and the packages in benches/requirements.txt. Nothing else should be running.
"""

import argparse
import gzip
import io
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from compare import HERE, print_row

# A peer's time starts after its imports, where perc's is that of the whole command.
PEER = "import sys, time\n{imports}\npath = sys.argv[1]\nstart = time.perf_counter()\n{code}\n{report}"
REPORT = "print(time.perf_counter() - start)"
PANDAS, POLARS = "import pandas as pd", "import polars as pl"
PILLOW = "import io, pathlib, numpy as np, pandas as pd; from PIL import Image"
CSV_PEERS = {"pandas": (PANDAS, "pd.read_csv(path)"), "Polars": (POLARS, "pl.read_csv(path)")}
PARQUET_PEERS = {"pandas": (PANDAS, "pd.read_parquet(path)"), "Polars": (POLARS, "pl.read_parquet(path)")}
FILES = "sorted(pathlib.Path(path).glob('*/*'))"


@dataclass(frozen=True)
class Case:
    name: str
    rows: int
    write: Callable[[Path, int], object]
    peers: dict[str, tuple[str, str]]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:#.3g} s, {self.megabytes:,.0f} MB"


def mixed(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(rows)})
    for column in range(8):
        table[f"amount{column}"] = random.lognormal(3, 1, rows).round(column % 4 + 1)
    for column in range(4):
        table[f"count{column}"] = random.poisson(4**column, rows)
    for column, size in enumerate([3, 12, 40]):
        table[f"kind{column}"] = np.array([f"kind {word}" for word in range(size)])[random.integers(0, size, rows)]
    table["day"] = np.datetime64("2020-01-01") + random.integers(0, 1500, rows)
    table.loc[random.random(rows) < 0.05, "amount0"] = np.nan
    table["label"] = np.where(table["amount1"] > 20, "high", "low")
    return table


def people(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("abcdefghijklmnop"), 4 + word % 6)) for word in range(5000)], object)
    table = mixed(rows)[["id", "amount0", "amount1", "count1", "kind1", "kind2", "label"]]
    seconds = random.integers(0, 10**8, rows).astype("timedelta64[s]")
    names = words[random.integers(0, 5000, rows)] + ", " + words[random.integers(0, 5000, rows)]
    return table.assign(name=names, seen=np.datetime64("2020-01-01T00:00:00") + seconds)


def floats(rows: int) -> pd.DataFrame:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 28))).add_prefix("x")
    return table.assign(label=(table["x0"] > 0).astype(int))


def pixels(rows: int) -> np.ndarray:
    random = np.random.default_rng(0)
    levels = random.integers(0, 256, (rows, 28, 28), np.uint8)
    return np.where(random.integers(0, 5, (rows, 28, 28), np.uint8) == 0, levels, 0)


def pixel_table(rows: int) -> pd.DataFrame:
    return pd.DataFrame(pixels(rows).reshape(rows, -1)).add_prefix("pixel").assign(label=np.arange(rows) % 10)


def write_gzip(path: Path, rows: int) -> None:
    path.write_bytes(gzip.compress(mixed(rows).to_csv(index=False).encode(), 6))


def write_libsvm(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    values = random.random((rows, 120)).round(4) * (random.random((rows, 120)) < 0.15)
    dump_svmlight_file(values, np.arange(rows) % 2, str(path), zero_based=False)


def write_idx(path: Path, rows: int) -> None:
    path.mkdir()
    for name, array in [("images", pixels(rows)), ("labels", (np.arange(rows) % 10).astype(np.uint8))]:
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        (path / f"{name}.idx.gz").write_bytes(gzip.compress(header + array.tobytes(), 6))


def encoded(picture: np.ndarray, kind: str) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, kind)
    return file.getvalue()


def write_picture_column(path: Path, rows: int) -> None:
    column = [{"bytes": encoded(picture, "png"), "path": "unused"} for picture in pixels(rows)]
    pd.DataFrame({"image": column, "label": np.arange(rows) % 10}).to_parquet(path)


def write_folder(path: Path, rows: int, kind: str) -> None:
    random = np.random.default_rng(0)
    for row, picture in enumerate(pixels(rows)):
        if kind == "jpeg":
            picture = np.array(Image.fromarray(random.integers(0, 256, (30, 40, 3), np.uint8)).resize((640, 480)))
        (path / str(row % 10)).mkdir(parents=True, exist_ok=True)
        (path / str(row % 10) / f"{row}.{kind}").write_bytes(encoded(picture, kind))


def pillow(opened: str, items: str) -> dict[str, tuple[str, str]]:
    return {"Pillow": (PILLOW, f"np.stack([np.asarray({opened}) for item in {items}])")}


def numpy(code: str) -> dict[str, tuple[str, str]]:
    return {"NumPy": ("import gzip, numpy as np", code)}


CASES = [
    Case("mixed.csv", 900_000, lambda path, rows: mixed(rows).to_csv(path, index=False), CSV_PEERS),
    Case(
        "people.csv",
        1_200_000,
        lambda path, rows: people(rows).to_csv(path, index=False),
        CSV_PEERS | {"pandas with dates": (PANDAS, "pd.read_csv(path, parse_dates=['seen'])")},
    ),
    Case("floats.csv", 182_000, lambda path, rows: floats(rows).to_csv(path, index=False), CSV_PEERS),
    Case("pixels.csv", 55_000, lambda path, rows: pixel_table(rows).to_csv(path, index=False), CSV_PEERS),
    Case("mixed.csv.gz", 200_000, write_gzip, CSV_PEERS),
    Case("mixed.parquet", 900_000, lambda path, rows: mixed(rows).to_parquet(path), PARQUET_PEERS),
    Case(
        "mixed.xlsx",
        20_000,
        lambda path, rows: mixed(rows).to_excel(path, index=False),
        {"pandas": (PANDAS, "pd.read_excel(path, engine='calamine')"), "Polars": (POLARS, "pl.read_excel(path)")},
    ),
    Case(
        "sparse.libsvm",
        50_000,
        write_libsvm,
        {"scikit-learn": ("from sklearn.datasets import load_svmlight_file", "load_svmlight_file(path)")},
    ),
    Case("floats.npy", 200_000, lambda path, rows: np.save(path, floats(rows)), numpy("np.load(path)")),
    Case(
        "pixels.npz",
        60_000,
        lambda path, rows: np.savez_compressed(path, x=pixels(rows), y=np.arange(rows) % 10),
        numpy("dict(np.load(path))"),
    ),
    Case("idx", 60_000, write_idx, numpy("np.frombuffer(gzip.open(path + '/images.idx.gz').read(), np.uint8)")),
    Case(
        "pictures.parquet",
        10_000,
        write_picture_column,
        pillow("Image.open(io.BytesIO(item['bytes']))", "pd.read_parquet(path)['image']"),
    ),
    Case("png", 10_000, lambda path, rows: write_folder(path, rows, "png"), pillow("Image.open(item)", FILES)),
    Case("bmp", 10_000, lambda path, rows: write_folder(path, rows, "bmp"), pillow("Image.open(item)", FILES)),
    Case(
        "jpeg",
        500,
        lambda path, rows: write_folder(path, rows, "jpeg"),
        pillow("Image.open(item).resize((74, 55), Image.BOX)", FILES),
    ),
]


def cost(command: list[str], times_itself: bool = False) -> Cost:
    # A virtual machine is slow to hand out memory that has lain idle, so a first run takes that cost.
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    start = time.perf_counter()
    stdout = subprocess.PIPE if times_itself else subprocess.DEVNULL
    result = subprocess.run(["time", "-f", "%M", *command], stdout=stdout, stderr=subprocess.PIPE, check=False)
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        sys.exit(result.stderr.decode())
    return Cost(float(result.stdout) if times_itself else seconds, int(result.stderr.split()[-1]) * 1024 / 1e6)


def made(folder: Path, case: Case, rows: int) -> Path:
    path = folder / str(rows) / case.name
    if not path.exists():
        draft = folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        case.write(draft / case.name, rows)
        path.parent.mkdir(exist_ok=True)
        (draft / case.name).rename(path)
    return path


def measure(perc: str, path: Path, model: Path, case: Case, rounds: int) -> dict[str, Cost]:
    """Every round times all rivals in turn, so that a machine's slow spells fall on all of them."""
    scripts = {name: PEER.format(imports=peer[0], code=peer[1], report=REPORT) for name, peer in case.peers.items()}
    costs = [
        {
            "inspect": cost([perc, "inspect", str(path)]),
            "predict": cost([perc, "predict", str(model), str(path), "--device", "cpu"]),
            **{name: cost([sys.executable, "-c", script, str(path)], True) for name, script in scripts.items()},
        }
        for _ in range(rounds)
    ]
    return {
        name: Cost(statistics.median(one[name].seconds for one in costs), max(one[name].megabytes for one in costs))
        for name in costs[0]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the cases to run; by default all")
    parser.add_argument("--perc", default=str(HERE.parent / "target/release/perc"))
    parser.add_argument("--folder", type=Path, default=HERE.parent / "target/files", help="keeps the files, 7 GB")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    print_row(["File", "Rows", "MB", "`perc inspect`", "Peers", "`perc predict`"], header=True)
    for case in (case for case in CASES if case.name in arguments.cases or not arguments.cases):
        model = arguments.folder / "model.safetensors"
        train = [
            arguments.perc,
            "train",
            str(made(arguments.folder, case, case.rows)),
            "--plain",
            "--steps",
            "10",
            "--rate",
            "1e-5",
        ]
        cost([*train, "--device", "cpu", "--output", str(model), *(["--target", "last"] * case.name.endswith(".npy"))])
        for rows in (scale * case.rows for scale in arguments.scales):
            path = made(arguments.folder, case, rows)
            size = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
            costs = measure(arguments.perc, path, model, case, arguments.rounds)
            peers = "; ".join(f"{name} {costs[name]}" for name in case.peers)
            print_row(
                [case.name, f"{rows:,}", f"{size / 1e6:,.0f}", str(costs["inspect"]), peers, str(costs["predict"])]
            )


if __name__ == "__main__":
    main()
