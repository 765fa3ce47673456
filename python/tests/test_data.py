"""Every container of the same values gives the same model, which the command shares."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import perc
from perc import DataWarning, MLPClassifier, MLPRegressor


def quick(kind=MLPClassifier, **parameters):
    return kind(**{"hidden_layer_sizes": 16, "max_iter": 30, **parameters})


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.coo_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(np.int16),
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: pd.DataFrame(X).astype("Int64"),
    ],
)
def test_containers_of_numbers(blobs, convert):
    X, y = np.round(3 * blobs[0]), blobs[1]
    want = quick().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(quick().fit(convert(X), y).predict_proba(convert(X)), want, atol=1e-6)


def to_polars(frame):
    return pl.DataFrame({name: [None if pd.isna(cell) else cell for cell in cells] for name, cells in frame.items()})


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame,
        lambda frame: frame.astype(object),
        lambda frame: frame.astype({"town": "category"}),
        lambda frame: frame.convert_dtypes(),
        to_polars,
        lambda frame: to_polars(frame).with_columns(pl.col("town").cast(pl.Categorical)),
    ],
)
def test_a_frame_gives_what_its_file_does(houses, command, answers, convert):
    houses.to_csv("houses.csv", index=False)
    command("train houses.csv --target kind --single --hidden 16 --epochs 30")
    want, X = answers("houses.safetensors houses.csv"), convert(houses.drop(columns="kind"))
    for model in (quick().fit(X, houses["kind"]), perc.load("houses.safetensors")):
        assert list(model.classes_) == ["Flat", "loft", "villa"] and list(model.feature_names_in_) == list(X.columns)
        assert list(model.predict(X)) == list(want["prediction"])
        np.testing.assert_allclose(model.predict_proba(X[list(X.columns)[::-1]]), want.iloc[:, 1:], atol=1e-5)


def test_the_command_reads_a_saved_model(houses, answers):
    X = houses.drop(columns="price")
    model = quick(MLPRegressor, members=2, bins=4).fit(X, houses["price"])
    model.save("model.safetensors")
    houses.to_csv("houses.csv", index=False)
    np.testing.assert_allclose(answers("model.safetensors houses.csv")["prediction"], model.predict(X), rtol=1e-6)
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def test_a_matrix_with_odd_values_gives_what_its_file_does(blobs, answers):
    X, y = blobs
    X[::9, 1], X[:, 3] = np.nan, 7
    model = quick(members=3, bins=6).fit(X, y)
    model.save("model.safetensors")
    X[5, 0], X[6, 2], X[250, 4], X[8, 1] = np.nan, 1e9, -1e9, np.inf
    np.save("rows.npy", X)
    want = answers("model.safetensors rows.npy").iloc[:, 1:]
    for order in "CF":
        with pytest.warns(DataWarning) as told:
            np.testing.assert_allclose(model.predict_proba(np.asarray(X, order=order)), want, atol=1e-6)
        assert len(told) == 3 and 'such as "-1000000000" on row 251' in str(told[2].message)
        assert told[0].filename == __file__
    with pytest.raises(ValueError, match="`allow_drift` goes on"):
        model.set_params(allow_drift=False).predict(np.full((50, 5), np.nan))


@pytest.mark.parametrize(
    "labels",
    [["b", "B", "a "], ["", "NA", "?"], [-999, 3, 200], [0.0, 1.0, 2.0], ["1", "01", "1.0"], [False, True, True]],
)
def test_labels_stay_as_they_are(blobs, labels, tmp_path):
    X, y = blobs[0], np.array(labels)[blobs[1]]
    model = quick().fit(X, y)
    assert model.score(X, y) > 0.95 and model.predict(X).dtype == y.dtype
    model.save(tmp_path / "model")
    if "" not in labels:
        assert (perc.load(tmp_path / "model").predict(X) == model.predict(X)).all()


def test_a_file_s_classes_are_sorted_as_numpy_sorts(houses, command, answers):
    houses.assign(kind=houses["kind"].replace("villa", "Villa")).to_csv("houses.csv", index=False)
    command("train houses.csv --target kind --single --hidden 16 --epochs 30")
    model, want = perc.load("houses.safetensors"), answers("houses.safetensors houses.csv")
    assert list(model.classes_) == ["Flat", "Villa", "loft"]
    np.testing.assert_allclose(model.predict_proba(houses), want[["p_Flat", "p_Villa", "p_loft"]], atol=1e-5)
    y = houses["kind"].replace("villa", "Villa")
    assert model.partial_fit(houses, y).score(houses, y) > 0.9


def test_an_array_s_columns_are_all_numbers_and_a_frame_s_are_studied():
    X, y = np.arange(200).reshape(-1, 1), np.arange(200) / 10
    assert quick(MLPRegressor).fit(X, y).score(X, y) > 0.95
    frame = pd.DataFrame({"row": X[:, 0], "x": np.sqrt(y), "code": pd.Categorical(X[:, 0] % 3)})
    with pytest.warns(DataWarning) as told:
        model = quick(MLPRegressor).fit(frame, y)
    assert '"row" looks like an identifier, and is left out. `use` overrules' in str(told[0].message)
    assert "1 category: code" in model.summary_


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
@pytest.mark.parametrize("top", [255, 1])
def test_pixels_on_either_scale(shape, top):
    pixels = np.random.default_rng(0).integers(0, 256, (200, 4, 4)).repeat(2, 1).repeat(2, 2).reshape(200, *shape)
    y = pixels.reshape(200, -1)[:, :3].argmax(axis=1)
    want = quick().fit(pixels.astype(np.uint8), y).predict_proba(pixels)
    model = quick().fit(pixels * (top / 255), y)
    assert "200 images of 8 x 8" in model.summary_
    np.testing.assert_allclose(model.predict_proba(pixels * (top / 255)), want, atol=1e-5)
    with pytest.warns(DataWarning, match="converted between"):
        np.testing.assert_allclose(model.predict_proba(pixels / top), want, atol=1e-5)


def test_a_large_sparse_matrix_is_predicted_in_blocks(blobs, monkeypatch):
    model = quick().fit(*blobs)
    monkeypatch.setattr("perc._rows.BLOCK_CELLS", 64)
    np.testing.assert_allclose(model.predict_proba(sparse.csc_array(blobs[0])), model.predict_proba(blobs[0]))


def test_an_array_follows_a_file_whose_target_came_first(blobs, command):
    X, y = blobs
    np.savetxt("rows.csv", np.c_[y, X], delimiter=",", header="label,a,b,c,d,e", comments="")
    command("train rows.csv --single --hidden 16 --epochs 30")
    model = perc.load("rows.safetensors")
    assert model.score(X, y) > 0.95 and model.set_params(warm_start=True, max_iter=1).fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({"solver": "lbfgs"}, "'lbfgs' for '`solver`'"),
        ({"learning_rate_init": -1}, "`learning_rate_init` must be from"),
        ({"max_iter": 2.5}, "'2.5' for '`max_iter`'"),
        ({"options": {"distrot": 1}}, "distrot"),
        ({"options": {"ignored": [1]}}, "there is no option"),
        ({"options": {"lr": -1}}, "must be from 1e-37"),
        (
            {"options": {"warmup": 0.1}, "learning_rate": "constant"},
            r"`options\['warmup'\]` needs `learning_rate='linear'`",
        ),
        ({"ignore": "--rate"}, 'no column "--rate" for `ignore`'),
        ({"categorical": [9]}, "no column 9"),
        ({"solver": "sgd", "learning_rate_init": 1e9}, "Try `learning_rate_init=0.0"),
        ({"options": {"target": 0}}, "come with their targets"),
    ],
)
def test_errors_name_the_parameter(blobs, parameters, words):
    with pytest.raises(ValueError, match=words):
        quick(**parameters).fit(*blobs)


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(FileNotFoundError):
        perc.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="is not a perc model"):
        perc.load(__file__)


@pytest.mark.parametrize(
    ("spellings", "classes"),
    [([" low", " high"], ["high", "low"]), (["-1", "+1"], [-1, 1]), (["FALSE", "TRUE"], [False, True])],
)
def test_a_file_s_model_knows_its_labels_as_pandas_reads_them(blobs, command, spellings, classes):
    pd.DataFrame(blobs[0]).add_prefix("x").assign(label=np.where(blobs[1], *spellings)).to_csv("rows.csv", index=False)
    command("train rows.csv --single --hidden 16 --epochs 30")
    model, rows = perc.load("rows.safetensors"), pd.read_csv("rows.csv")
    assert model.classes_.tolist() == classes and model.score(rows, rows["label"]) > 0.95
    assert model.partial_fit(rows, rows["label"], classes=rows["label"]).score(rows, rows["label"]) > 0.95


def test_advice_counts_columns_from_zero(blobs):
    X = blobs[0]
    with pytest.warns(DataWarning, match="pass `ignore=2`"):
        quick().fit(X, X[:, 2] > 0)
    assert "ignored: column 3" in quick(ignore=2).fit(X, X[:, 2] > 0).summary_


@pytest.mark.parametrize("convert", [np.asarray, lambda X: pd.DataFrame(X).add_prefix("x")])
def test_a_count_among_ticks_is_no_image(convert):
    random = np.random.default_rng(0)
    X = np.c_[random.integers(0, 2, (300, 63)), random.integers(18, 200, 300)]
    assert "64 numbers" in quick().fit(convert(X), X[:, 0] + X[:, 1] > 0).summary_


def test_odd_columns_and_targets(blobs):
    X, y = blobs
    frame = pd.concat([pd.Series(X[:, 0], name="a"), pd.Series(y, name="a", dtype="category")], axis=1)
    assert "1 category: a_2" in quick(MLPRegressor).fit(frame, X.sum(axis=1)).summary_
    with pytest.raises(TypeError, match="some do not"):
        quick().fit(frame.set_axis(["a", 0], axis=1), y)
    with pytest.raises(ValueError, match="column 'b' of X"):
        quick().fit(frame.assign(b=[[1]] * 300), y)
    with pytest.raises(ValueError, match="NaN or None"):
        quick().fit(X, pd.Series(["a", "b", None] * 100, dtype="string"))
    with pytest.raises(ValueError, match="predicts 1 target, and these rows have 2"):
        quick(MLPRegressor).fit(frame, X.sum(axis=1)).partial_fit(frame, X[:, :2])
    with pytest.warns(DataWarning):
        assert quick(MLPRegressor).fit(np.ones((50, 1)), X[:50, 1]).predict([[1]]) == pytest.approx(
            X[:50, 1].mean(), abs=0.5
        )


def test_a_category_that_pandas_reads_as_nan(command, answers):
    kinds = np.resize(["None", "Brick", "Stone"], 90)
    pd.DataFrame({"veneer": kinds, "target": np.resize([1.5, 20.5, 300.5], 90)}).to_csv("t.csv", index=False)
    command("train t.csv --recipe linear")
    X = pd.read_csv("t.csv").drop(columns="target")
    assert X["veneer"].isna().sum() == 30
    np.testing.assert_allclose(perc.load("t.safetensors").predict(X), answers("t.safetensors t.csv").iloc[:, 0], 1e-5)

    kinds[4::9] = ""
    pd.DataFrame({"veneer": kinds, "target": np.resize([1.5, 20.5, 300.5], 90)}).to_csv("t.csv", index=False)
    command("train t.csv --recipe linear")
    with pytest.raises(ValueError, match="keep_default_na=False"):
        perc.load("t.safetensors").predict(X)


def linear(kind=MLPRegressor, **options):
    return kind(options={"recipe": "linear", **options})


def test_durations_in_any_unit():
    minutes = np.arange(1.0, 61.0)
    waits = pd.DataFrame({"wait": pd.to_timedelta(minutes, "min")})
    model = linear().fit(waits, minutes)
    for new in [waits.astype("timedelta64[s]"), waits.astype("timedelta64[ns]"), waits.astype(str), to_polars(waits)]:
        np.testing.assert_allclose(model.predict(new), minutes, atol=0.01)
    with pytest.raises(ValueError, match="has no unit"):
        model.predict(pd.DataFrame({"wait": minutes}))
    model.set_params(options={"unit": {"wait": "min"}})
    np.testing.assert_allclose(model.predict(pd.DataFrame({"wait": minutes})), minutes, atol=0.01)


def test_times_with_and_without_a_zone():
    local = pd.DataFrame({"at": pd.date_range("2024-03-01 00:30", periods=240, freq="h")})
    y = local["at"].dt.hour < 12
    model = linear(MLPClassifier).fit(local.assign(at=local["at"].dt.tz_localize("+09:00")), y)
    assert model.score(local.assign(at=local["at"].dt.tz_localize("+09:00").dt.tz_convert("-05:00")), y) == 1
    with pytest.raises(ValueError, match="time.zone"):
        model.predict(local)
    assert model.set_params(options={"time-zone": "+09:00"}).score(local, y) == 1


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_long_whole_numbers_stay_apart(frame):
    y = np.arange(60) % 3
    X = frame({"account": 900_000_000_000_000_001 + y})
    assert linear(MLPClassifier).fit(X, y).score(X, y) == 1


def test_a_typo_in_the_target_is_asked_about(blobs):
    X, y = blobs[0], 200 + blobs[0][:, 0]
    y[7] = 2e6
    with pytest.raises(ValueError, match=r"(?s)typo.*use='target'.*'missing': 2000000"):
        linear().fit(X, y)
    assert linear(missing=2000000).fit(X, y).validation_score_ > 0.999
    with pytest.warns(DataWarning, match="no closer"):
        linear().set_params(use="target").fit(X, y)
