"""Runs a search's jobs as Ray tasks. The library draws and ranks the trials, and Ray places and retries them."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._calls import call, say, settings

if TYPE_CHECKING:
    from ._rows import Rows

try:
    import ray
except ImportError as error:
    raise ImportError('executor="ray" needs Ray: pip install ray') from error

# A population has few members, and gains little from more cores.
CORES = 4
# How often a job is run again after its worker has died.
RETRIES = 8


def tune(rows: "Rows", flags: dict[str, Any], trials: int, n_jobs: int | None, verbose: bool) -> "_native._Tuned":
    if not ray.is_initialized():
        _join()
    device = str(flags["device"]).lower()
    # The winner is trained here, and the head of a cluster seldom has a GPU.
    own = settings(flags | {"device": "cpu" if device == "cpu" else "auto", "plan": None}, n_jobs, verbose)
    search = call(_native.Search.draw, rows, own, trials)
    has_gpus = ray.cluster_resources().get("GPU", 0) >= 1
    on_gpus = has_gpus and search.gains_from_a_gpu() if device == "auto" else device != "cpu"
    cores = n_jobs if n_jobs and n_jobs > 0 else 1 if on_gpus else _cores()
    if not any(node.get("CPU", 0) >= cores and node.get("GPU", 0) >= on_gpus for node in _nodes()):
        needs = f"{cores} cores and a GPU" if on_gpus else f"{cores} cores"
        warnings.warn(f"no node has {needs}, so the search waits until one joins the cluster", stacklevel=3)
    # Ray would otherwise start a new process for each task that has a GPU.
    task = ray.remote(num_cpus=cores, num_gpus=int(on_gpus), max_calls=0, max_retries=RETRIES)(_work)
    shared, pending = ray.put(search.rows()), []
    try:
        while pending := [task.remote(shared, job, flags, cores) for job in search.jobs()]:
            if verbose:
                say(f"searching: {len(pending)} populations on {'GPUs' if on_gpus else 'CPUs'}")
            while pending:
                (done,), pending = ray.wait(pending)
                search.take(call(ray.get, done))
    finally:
        for job in pending:
            ray.cancel(job, force=True)
    return call(search.finish, own)


def _join() -> None:
    try:
        ray.init(address="auto")
    except ConnectionError as error:
        raise ConnectionError("no Ray cluster was found. Call ray.init first, or set RAY_ADDRESS.") from error


def _nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _cores() -> int:
    """As many as fit on every node that has any."""
    sizes = [int(node.get("CPU", 0)) for node in _nodes()]
    return min([CORES, *filter(None, sizes)])


def _work(rows: NDArray[np.uint8], job: bytes, flags: dict[str, Any], cores: int) -> tuple[bytes, list[str]]:
    # Ray tells a task its GPU through CUDA's variable, which other drivers do not read.
    gpus = [f"gpu:{gpu}" if str(gpu).isdecimal() else "gpu" for gpu in ray.get_gpu_ids()]
    return _native.work(rows, job, settings(flags | {"device": gpus[0] if gpus else "cpu"}, cores))
