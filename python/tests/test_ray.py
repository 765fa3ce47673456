"""A search on a cluster of two nodes on loopback finds what it finds on this machine alone."""

import json
import os
import signal
import sys
import time

import pytest

import perc

pytestmark = [
    pytest.mark.filterwarnings("ignore::perc.DataWarning"),
    pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters only on Linux"),
]


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    # Without this file Ray asks each cloud's metadata address where it is, even with usage reporting off.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Ray would still report that reporting is off. This is no address.
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "nowhere")
        # It makes every address loopback.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        import ray
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            # The second node's GPU is whatever adapter the other tests use.
            for gpus in (0, 1):
                cluster.add_node(
                    num_cpus=1,
                    num_gpus=gpus,
                    node_ip_address="127.0.0.1",
                    include_dashboard=False,
                    object_store_memory=10**8,
                )
            ray.init(address=cluster.address)
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
            yield ray
        finally:
            ray.shutdown()
            cluster.shutdown()


def test_the_same_search_though_a_worker_is_killed(ray, houses, monkeypatch, tmp_path):
    from perc import _ray

    X, y, weights = houses.drop(columns="price"), houses["price"], 1 + houses["floor"]
    estimator = perc.MLPRegressor(max_iter=20, device="cpu")
    want = perc.tune(estimator, X, y, sample_weight=weights, trials=40)
    work = _ray._work

    def doomed(*arguments):
        import ray

        # Each job leaves a mark of its node.
        (tmp_path / f"{ray.get_runtime_context().get_node_id()} {time.time_ns()}").touch()
        result = work(*arguments)
        if len(list(tmp_path.iterdir())) >= 4 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    for task in (work, doomed):
        monkeypatch.setattr(_ray, "_work", task)
        got = perc.tune(estimator, X, y, sample_weight=weights, trials=40, executor="ray")
        assert got.leaderboard == want.leaderboard and got.flags == want.flags
        assert (got.estimator.predict(X) == want.estimator.predict(X)).all()
    marks = {path.name.split()[0] for path in tmp_path.iterdir()}
    assert marks == {"killed", *(node["NodeID"] for node in ray.nodes())}


def test_workers_with_a_gpu(ray, blobs):
    estimator = perc.MLPClassifier(4, members=1, bins=0, device="gpu", options={"steps": 20})
    want = perc.tune(estimator, *blobs, trials=2)
    assert perc.tune(estimator, *blobs, trials=2, executor="ray").leaderboard == want.leaderboard
    assert perc.tune(estimator.set_params(device="cpu"), *blobs, trials=2).leaderboard != want.leaderboard


def test_the_command_finds_the_same(ray, command):
    got = perc.tune(perc.MLPClassifier(options={"steps": 50}), "digits", trials=9, executor="ray")
    want = json.loads(command("tune digits --steps 50 --trials 9 --json"))["leaderboard"]
    assert got.leaderboard == [{key: trial[key] for key in got.leaderboard[0]} for trial in want]
