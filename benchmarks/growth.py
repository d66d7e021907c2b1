"""Shows how the times to load and to plan a model grow with its count of nodes."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

import tercel
from benchmarks.command_line import new_parser

SHAPE = [2, 8]


class Graph:
    """A model under construction, whose values all have one shape."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.inputs = ["x"]
        self.random = np.random.default_rng(0)

    def add(self, operator: str, *operands: str, **attributes: Any) -> str:  # noqa: ANN401
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        values = self.random.standard_normal(shape, np.float32) / 4
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def input(self) -> str:
        self.inputs.append(f"x{len(self.inputs)}")
        return self.inputs[-1]

    def serialize(self, outputs: list[str]) -> bytes:
        inputs = [
            helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, SHAPE) for x in self.inputs
        ]
        results = [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, None) for y in outputs]
        graph = helper.make_graph(self.nodes, "growth", inputs, results, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def chain(step: Callable[[Graph, str], str]) -> Callable[[Graph, int], list[str]]:
    def build(graph: Graph, nodes: int) -> list[str]:
        x = "x"
        while len(graph.nodes) < nodes:
            x = step(graph, x)
        return [x]

    return build


def branches(graph: Graph, nodes: int) -> list[str]:
    return [graph.add("MatMul", "x", graph.weight(8, 8)) for _ in range(nodes)]


def skip_connections(graph: Graph, nodes: int) -> list[str]:
    """Half of all values are alive at once, as in a U-Net."""
    kept = ["x"]
    for _ in range(nodes // 3):
        kept.append(graph.add("Softmax", kept[-1]))
    x = kept.pop()
    for skipped in reversed(kept):
        x = graph.add("Softmax", graph.add("Add", x, skipped))
    return [x]


FAMILIES: dict[str, Callable[[Graph, int], list[str]]] = {
    "elementwise chain": chain(lambda g, x: g.add("Tanh", g.add("Add", x, g.weight(8)))),
    "scales and biases": chain(
        lambda g, x: g.add("Add", g.add("Mul", x, g.weight(8)), g.weight(8))
    ),
    "dense layers": chain(lambda g, x: g.add("Relu", g.add("MatMul", x, g.weight(8, 8)))),
    "residual layers": chain(lambda g, x: g.add("Add", x, g.add("Softmax", x))),
    "transposes": chain(lambda g, x: g.add("Transpose", x)),
    "many inputs": chain(lambda g, x: g.add("Add", x, g.input())),
    "many outputs": branches,
    "one wide concat": lambda g, n: [g.add("Concat", *branches(g, n), axis=0)],
    "one wide sum": lambda g, n: [g.add("Sum", *branches(g, n))],
    "skip connections": skip_connections,
}


def measure(family: str, nodes: int) -> tuple[float, float]:
    """The microseconds for each node that loading takes, and the first run."""
    graph = Graph()
    serialized = graph.serialize(FAMILIES[family](graph, nodes))
    inputs = dict.fromkeys(graph.inputs, np.ones(SHAPE, np.float32))
    start = time.perf_counter()
    model = tercel.load(serialized)
    loaded = time.perf_counter()
    session = model.prepare()
    session.run(inputs)
    return (loaded - start) / nodes * 1e6, (time.perf_counter() - loaded) / nodes * 1e6


def main() -> None:
    parser = new_parser()
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--nodes", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    columns = [f"{stage}, {nodes:,}" for stage in ("Load", "Plan") for nodes in arguments.nodes]
    print("| µs a node |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for family in arguments.families:
        loads, plans = zip(*(measure(family, nodes) for nodes in arguments.nodes), strict=True)
        print(f"| {family} |", " | ".join(f"{t:.1f}" for t in loads + plans), "|", flush=True)


if __name__ == "__main__":
    main()
