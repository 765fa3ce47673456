"""Weights, training by parts, and living with threads, forks and signals."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time

import numpy as np
import pytest

from perc import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::perc.DataWarning")

LONG = {"hidden_layer_sizes": 64, "max_iter": 10**6, "early_stopping": False, "device": "cpu"}


@pytest.mark.parametrize("parameters", [{"hidden_layer_sizes": 8}, {"max_iter": 30}])
def test_weights_decide_between_rows_that_disagree(parameters):
    X, y = np.random.default_rng(0).normal(size=(1000, 2)), np.arange(1000) % 2
    weights = np.where(y, 4.0, 1.0)
    for model in (
        MLPClassifier(**parameters).fit(X, y, weights),
        MLPClassifier(**parameters, class_weight={1: 4}).fit(X, y),
    ):
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.8, abs=0.04)
    assert MLPRegressor(**parameters).fit(X, y, weights).predict(X).mean() == pytest.approx(0.8, abs=0.05)


def test_a_row_of_no_weight_is_not_there(blobs):
    X, y = blobs
    kept = np.arange(300) % 7 > 0
    want = MLPClassifier(8, max_iter=20).fit(X[kept], y[kept]).predict_proba(X)
    spoilt = np.where(kept[:, None], X, 1e6)
    assert (MLPClassifier(8, max_iter=20).fit(spoilt, y, kept * 3).predict_proba(X) == want).all()


def test_parts_that_are_all_the_rows_are_epochs(blobs):
    X, y = blobs[0], blobs[0].prod(axis=1)
    shared = {"hidden_layer_sizes": 8, "learning_rate": "constant", "learning_rate_init": 0.01, "batch_size": 32}
    shared |= {"solver": "adam", "dropout": 0, "weight_decay": 0, "early_stopping": False, "options": {"init": "auto"}}
    model = MLPRegressor(**shared)
    for _ in range(5):
        model = pickle.loads(pickle.dumps(model.partial_fit(X, y)))
    np.testing.assert_allclose(model.predict(X), MLPRegressor(**shared, max_iter=5).fit(X, y).predict(X), atol=1e-4)


@pytest.mark.parametrize("size", [1, 2, 50])
def test_a_first_part_need_not_show_everything(blobs, size):
    X, y = blobs
    X[:50, 0] = 0
    model = MLPClassifier(16, learning_rate_init=0.01)
    for start in [*range(0, 300, size)] * max(size // 10, 1):
        model.partial_fit(X[start : start + size], y[start : start + size], classes=[0, 1, 2, 3])
    assert model.score(X[50:], y[50:]) > 0.93 and model.predict_proba(X).shape == (300, 4)


def test_a_part_that_fails_changes_nothing(blobs):
    X, y = blobs
    model = MLPClassifier(8).partial_fit(X, y, classes=[0, 1, 2])
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="not among the classes"):
        model.partial_fit(X, y + 1)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(solver="sgd", learning_rate_init=1e30).partial_fit(X, y)
    assert (model.predict_proba(X) == before).all()


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot signal itself")
@pytest.mark.parametrize("n_jobs", [None, 1])
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_training(blobs, n_jobs):
    model = MLPClassifier(8, max_iter=5).fit(*blobs)
    before = model.predict_proba(blobs[0])

    def interrupt():
        # It could not wake from these if training held the GIL.
        for _ in range(30):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    # A shell starts its background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(**LONG, n_jobs=n_jobs).fit(*blobs)
    assert (model.predict_proba(blobs[0]) == before).all()


def probabilities(X, y, n_jobs=None):
    return MLPClassifier(64, max_iter=20, members=4, n_jobs=n_jobs).fit(X, y).predict_proba(np.tile(X, (100, 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forks_change_no_result(blobs):
    want = probabilities(*blobs)
    assert (probabilities(*blobs, 3) == want).all()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for got in pool.starmap_async(probabilities, [blobs, (*blobs, 3)]).get(timeout=120):
            assert (got == want).all()


def test_weights_count_between_parts():
    model = MLPClassifier(8, learning_rate_init=0.01, class_weight={1: 9})
    for row in range(400):
        model.partial_fit([[1.0]], [row % 2], classes=[0, 1])
    assert model.predict_proba([[1.0]])[0, 1] == pytest.approx(0.9, abs=0.05)
