"""onnxruntime gives what `perc predict` gives, from raw values."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

QUICK = "--steps 150 --hidden 16,8"


def run(path, values):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    outputs = session.run(None, {port.name: raw(values[port.name], port.type) for port in session.get_inputs()})
    return {port.name: output for port, output in zip(session.get_outputs(), outputs, strict=True)}


def raw(column, kind):
    if kind == "tensor(string)":
        return column.astype(object).fillna("").astype(str).to_numpy(object)
    if column.dtype.kind == "M":
        column = (column - pd.Timestamp(0)).dt.total_seconds()
    return np.asarray(column, np.float32 if kind == "tensor(float)" else np.float64)


def assert_same_classes(got, want):
    assert list(got["prediction"]) == list(want["prediction"].astype(str))
    np.testing.assert_allclose(got["probabilities"], want.iloc[:, 1:], rtol=0, atol=1e-5)


@pytest.fixture
def new_houses(houses, command):
    """Writes the training rows, with a code for a missing floor, and rows that are odd in every way."""
    houses.loc[5::31, "floor"] = -999
    houses.to_csv("houses.csv", index=False)
    new = houses.head(120).copy()
    new.loc[10:17, "town"] = ["NEW YORK", " rome", "Rome", "zürich", "Paris", "?", "NA", "new york."]
    new.loc[20:24, "garden"] = ["Yes", "FALSE", "1", "maybe", "0"]
    new.loc[30:32, "area"] = [1e7, -1e7, np.inf]
    new.loc[40, "height"] = None
    new.to_csv("new.csv", index=False)
    return new


@pytest.mark.parametrize(
    "flags",
    [
        "--single",
        "--recipe bins --members 8",
        "--single --bins 30 --max-categories 2 --categorical floor --activation gelu",
        "--single --activation leaky-relu,tanh --bias no,yes,no --loss square",
        "--single --members 3 --activation sigmoid --loss logistic",
        "--plain --ignore area,height,garden,floor,sold",
        "--single --loss absolute --init 0 --steps 1 --rate 1e-30 --output-activation relu",
    ],
)
def test_a_table_with_text_and_gaps(new_houses, command, answers, flags):
    quick = QUICK.removeprefix("--steps 150") if "--steps" in flags else QUICK
    command(f"train houses.csv --target kind --ignore price {quick} {flags}")
    command("export houses.safetensors --output model.onnx")
    want = answers("houses.safetensors new.csv")
    assert_same_classes(run("model.onnx", new_houses), want)
    assert_same_classes(run("model.onnx", new_houses.head(1)), want.head(1))


@pytest.mark.parametrize("targets", [["price"], ["price", "height"]])
def test_regression_with_the_default_ensemble(new_houses, command, answers, houses, targets):
    command(f"train houses.csv --target {','.join(targets)} --steps 150")
    command("export houses.safetensors")
    got, want = run("houses.onnx", new_houses), answers("houses.safetensors new.csv").to_numpy()
    assert list(got) == ["prediction"] and got["prediction"].shape == (120, 2)[: len(targets)]
    assert (abs(got["prediction"].reshape(want.shape) - want) < 1e-5 * houses[targets].std().to_numpy()).all()


@pytest.mark.parametrize(
    ("shape", "low", "flags"),
    [((9, 9), 0, "--members 4"), ((8, 10, 3), 200, "--single"), ((8, 11), 0, "--single --transpose")],
)
def test_images(command, answers, shape, low, flags):
    pixels = np.random.default_rng(0).integers(low, 256, (200, *shape), np.uint8)
    np.savez("images.npz", x=pixels, y=pixels.reshape(200, -1)[:, :4].argmax(axis=1))
    command(f"train images.npz {QUICK} {flags}")
    ports = json.loads(command("export images.safetensors --json"))
    assert [(port["name"], port["shape"]) for port in ports["inputs"]] == [("pixels", list(shape))]
    assert_same_classes(run("images.onnx", {"pixels": pixels}), answers("images.safetensors images.npz"))


@pytest.mark.parametrize("flags", ["", "--match-case --missing none"])
def test_the_spellings_of_categories(command, answers, flags):
    known = [
        "Paris   ",
        "iPhone",
        "a",
        "A",
        "U.S.",
        ".",
        "it's",
        "x|y (z)",
        "\\E",
        "7",
        "007",
        "Émile  Ré",
        "NA",
        "Ab",
        "aB",
    ]
    known += [f"place number {number}" * 9 for number in range(200)]
    others = ["\tparis", "IPHONE.", " A ", "u.s", "it’s", "x", "7.0", "E\u0301MILE\xa0RE\u0301", "n/a", "", "unseen"]
    table = pd.DataFrame({"text": known * 3, "y": np.arange(3 * len(known)) % len(known) / 7})
    table.to_csv("rows.csv", index=False)
    new = pd.DataFrame({"text": known + others, "y": 0.5})
    new.to_csv("new.csv", index=False)
    command(f"train rows.csv --target y --single --validation none --max-categories 300 {QUICK} {flags}")
    command("export rows.safetensors")
    want = answers("rows.safetensors new.csv")["prediction"]
    np.testing.assert_allclose(run("rows.onnx", new)["prediction"], want, atol=1e-4)


@pytest.mark.parametrize("flags", ["--members 2 --steps 30 --hidden 16", "--recipe linear"])
def test_five_thousand_categories(command, answers, flags):
    random = np.random.default_rng(0)
    shops = np.arange(30_000) % 5000
    table = pd.DataFrame({"shop": [f"shop {shop}" for shop in shops], "x": random.normal(size=len(shops))})
    table.loc[::1001, "shop"] = None
    table.assign(y=np.sin(shops) + table["x"]).to_csv("t.csv", index=False)
    new = pd.concat([table.head(5000), pd.DataFrame({"shop": ["SHOP 7", "unseen"], "x": [9.0, -9.0]})])
    new.to_csv("new.csv", index=False)
    assert (
        json.loads(command(f"train t.csv --target y --json {flags}"))["settings"]["network"]["tables"][0]["rows"]
        == 5002
    )
    command("export t.safetensors")
    np.testing.assert_allclose(
        run("t.onnx", new)["prediction"], answers("t.safetensors new.csv")["prediction"], atol=1e-4
    )


def test_a_column_that_is_named_like_an_output(houses, command, answers):
    houses.rename(columns={"area": "prediction", "floor": "0"}).to_csv("houses.csv", index=False)
    command(f"train houses.csv --target kind --single {QUICK}")
    told = command("export houses.safetensors")
    assert "prediction_2" in told and "seconds since 1970" in told
    got = run("houses.onnx", houses.rename(columns={"area": "prediction_2", "floor": "0"}))
    assert_same_classes(got, answers("houses.safetensors houses.csv"))
    assert json.loads(onnx.load("houses.onnx").metadata_props[0].value) == ["Flat", "loft", "villa"]


@pytest.mark.parametrize("flags", ["--recipe linear", f"--recipe bins {QUICK}"])
def test_wild_inputs_and_a_target_that_is_never_negative(command, answers, flags):
    x = np.where(np.arange(1000) % 125 == 9, np.arange(1000) * 50.0, np.arange(1000) % 37)
    pd.DataFrame({"x": x, "target": 2 * x + 0.5}).to_csv("t.csv", index=False)
    new = pd.DataFrame({"x": [-1e6, -50, 3, 200, 4000, 44_000, 1e6]})
    new.to_csv("new.csv", index=False)
    command(f"train t.csv {flags}")
    command("export t.safetensors")
    got = run("t.onnx", new)["prediction"]
    np.testing.assert_allclose(got, answers("t.safetensors new.csv").iloc[:, 0], rtol=1e-5, atol=0.1)
    assert got.min() >= 0
