"""Times one workload in one peer, and prints the microseconds. `compare.py` runs it, a process for each figure.

usage: peers.py PEER WORKLOAD STEPS cpu|gpu

WORKLOAD is one element of what `perc bench --json` prints. Every peer gets its best case: 60,000 rows resident on the
device, a shuffled gather, a fused optimizer, no metrics and no compiling. The figure is the median of five passes.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

ROWS = 60_000
PREDICTED_ROWS = 10_000
RATES = {"sgd": 0.05, "adam": 1e-3}
# The steps that JAX unrolls, and that one CUDA graph holds.
CHUNK = 10

Pass = Callable[[], object]


@dataclass(frozen=True)
class Workload:
    widths: list[int]
    batch: int
    members: int
    optimizer: str
    activation: str
    steps: int
    # cpu or cuda. A peer that cannot use it fails.
    device: str

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.random.default_rng(0).random((ROWS, self.widths[0]), dtype=np.float32)
        return inputs, inputs[:, : self.widths[-1]].argmax(1)

    def order(self, member: int = 0) -> np.ndarray:
        """The rows of each step."""
        return np.resize(np.random.default_rng(member).permutation(ROWS), (self.steps, self.batch))


def jax_steps(work: Workload, precision: str) -> Pass:
    import jax
    import jax.numpy as jnp
    import optax

    jax.config.update("jax_platforms", work.device)
    jax.config.update("jax_default_matmul_precision", "highest" if precision == "f32" else "default")
    dtype = jnp.bfloat16 if precision == "bf16" else jnp.float32
    activation = getattr(jax.nn, work.activation)
    optimizer = getattr(optax, work.optimizer)(RATES[work.optimizer])

    def start(key: Any) -> Any:
        keyed = zip(jax.random.split(key, len(work.widths) - 1), pairwise(work.widths), strict=True)
        layers = [(jax.random.normal(key, shape) / shape[0] ** 0.5, jnp.zeros(shape[1])) for key, shape in keyed]
        return layers, optimizer.init(layers)

    def loss(layers: Any, values: Any, labels: Any) -> Any:
        for index, (weights, bias) in enumerate(layers):
            values = (activation(values) if index else values).astype(dtype) @ weights.astype(dtype)
            values += bias.astype(dtype)
        return optax.softmax_cross_entropy_with_integer_labels(values.astype(jnp.float32), labels).mean()

    def train(state: Any, inputs: Any, labels: Any, order: Any) -> Any:
        def step(state: Any, rows: Any) -> Any:
            layers, moments = state
            updates, moments = optimizer.update(jax.grad(loss)(layers, inputs[rows], labels[rows]), moments)
            return (optax.apply_updates(layers, updates), moments), None

        return jax.lax.scan(step, state, order, unroll=min(CHUNK, work.steps))[0]

    if work.members > 1:
        state = jax.vmap(start)(jax.random.split(jax.random.key(0), work.members))
        compiled = jax.jit(jax.vmap(train, (0, None, None, 0)), donate_argnums=0)
        order = np.stack([work.order(member) for member in range(work.members)])
    else:
        state, compiled, order = start(jax.random.key(0)), jax.jit(train, donate_argnums=0), work.order()
    arrays = [jnp.asarray(array) for array in (*work.examples(), order)]

    def run() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, *arrays))

    return run


def torch_steps(work: Workload) -> Pass:
    """Eager on the CPU, and a CUDA graph in tf32 on a GPU."""
    import torch
    from torch import nn

    device = work.device
    torch.backends.cuda.matmul.allow_tf32 = True
    inputs, labels, order = (torch.as_tensor(array, device=device) for array in (*work.examples(), work.order()))
    activation = {"relu": nn.ReLU, "sigmoid": nn.Sigmoid}[work.activation]
    layers = [module for shape in pairwise(work.widths) for module in (nn.Linear(*shape), activation())]
    model = nn.Sequential(*layers[:-1]).to(device)
    methods: dict[str, Any] = {"sgd": torch.optim.SGD, "adam": partial(torch.optim.Adam, capturable=device == "cuda")}
    optimizer = methods[work.optimizer](model.parameters(), RATES[work.optimizer], fused=True)

    def train(batches: Any) -> None:
        for rows in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
            optimizer.step()

    if device == "cpu":
        return partial(train, order)

    slot, side, graph = order[:CHUNK].clone(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        train(slot)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=side):
        train(slot)

    # The graph points into the tensors of `train`, so that must stay alive.
    def replay(_alive: object = train) -> None:
        for batches in order.split(CHUNK):
            slot.copy_(batches)
            graph.replay()
        torch.cuda.synchronize()

    return replay


def sklearn_steps(work: Workload) -> Pass:
    from sklearn.neural_network import MLPClassifier

    inputs, labels = (array[work.order().ravel()] for array in work.examples())
    model = MLPClassifier(
        work.widths[1:-1],
        activation={"relu": "relu", "sigmoid": "logistic"}[work.activation],
        solver=work.optimizer,
        batch_size=work.batch,
        learning_rate_init=RATES[work.optimizer],
        momentum=0,
        alpha=0,
    )
    return partial(model.partial_fit, inputs, labels, classes=np.arange(work.widths[-1]))


def onnxruntime_rows(work: Workload, rows_a_call: int) -> Pass:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    random = np.random.default_rng(0)
    nodes, tensors = [], []
    for index, shape in enumerate(pairwise(work.widths)):
        for name, size in (("weights", shape), ("bias", shape[1:])):
            values = (random.standard_normal(size) / shape[0] ** 0.5).astype(np.float32)
            tensors.append(numpy_helper.from_array(values, f"{name}{index}"))
        nodes.append(helper.make_node("Gemm", [f"values{index}", f"weights{index}", f"bias{index}"], [f"sums{index}"]))
        nodes.append(helper.make_node(work.activation.title(), [f"sums{index}"], [f"values{index + 1}"]))
    source = helper.make_tensor_value_info("values0", TensorProto.FLOAT, [None, work.widths[0]])
    result = helper.make_tensor_value_info(nodes[-2].output[0], TensorProto.FLOAT, [None, work.widths[-1]])
    graph = helper.make_graph(nodes[:-1], "network", [source], [result], tensors)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    calls = np.split(work.examples()[0][:PREDICTED_ROWS], PREDICTED_ROWS // rows_a_call)
    return lambda: [session.run(None, {"values0": rows}) for _ in range(work.steps) for rows in calls]


TRAINERS: dict[str, Callable[[Workload], Pass]] = {
    "JAX f32": partial(jax_steps, precision="f32"),
    "JAX tf32": partial(jax_steps, precision="tf32"),
    "JAX bf16": partial(jax_steps, precision="bf16"),
    "PyTorch": torch_steps,
    "scikit-learn": sklearn_steps,
}


def microseconds(run: Pass, repeats: int) -> float:
    """The time of one of the `repeats` that `run` makes."""
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return 1e6 * statistics.median(seconds[1:]) / repeats


def main() -> None:
    peer, fields, steps = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
    widths = [int(width) for width in fields["network"].split("-")]
    batch, members, optimizer, activation = (fields[name] for name in ("batch", "members", "optimizer", "activation"))
    work = Workload(widths, batch, members, optimizer, activation, steps, "cuda" if sys.argv[4] == "gpu" else "cpu")
    if peer == "onnxruntime":
        # It takes the rows at once or in parts that stay in cache, whichever is faster.
        sizes = (PREDICTED_ROWS, 500)
        print(min(microseconds(onnxruntime_rows(work, size), steps * PREDICTED_ROWS) for size in sizes))
    else:
        print(microseconds(TRAINERS[peer](work), steps))


if __name__ == "__main__":
    main()
