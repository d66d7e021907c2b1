"""Models whose answers tell which request they are for, and which file gave them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

WIDTH = 512
LARGEST_ELEMENT = 1 << 20  # whole numbers, so that floats hold every sum exactly


@dataclass
class Model:
    """Each layer moves a row's elements along by one. The last adds the file's generation."""

    path: Path
    layers: int
    rows: int  # the most in a request
    newest: int = 0  # the generation of the last good file
    oldest: int = 0  # the server is known to have left behind those before it

    @property
    def name(self) -> str:
        return self.path.stem

    def serialized(self, generation: int) -> bytes:
        weights = {
            "shift": np.roll(np.eye(WIDTH, dtype=np.float32), 1, axis=1),
            "generation": np.array(generation, np.float32),
        }
        names = ["x", *(f"layer{i}" for i in range(self.layers))]
        nodes = [
            helper.make_node("MatMul", [names[i], "shift"], [names[i + 1]])
            for i in range(self.layers)
        ]
        nodes.append(helper.make_node("Add", [names[-1], "generation"], ["y"]))
        x, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, ["rows", WIDTH]) for n in "xy")
        tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
        graph = helper.make_graph(nodes, self.name, [x], [y], tensors)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def write(self, contents: bytes) -> None:
        draft = self.path.parent.with_name("draft")
        draft.write_bytes(contents)
        draft.replace(self.path)

    def write_good(self) -> None:
        self.newest += 1
        self.write(self.serialized(self.newest))

    def write_bad(self) -> None:
        whole = self.serialized(-1)
        self.write(whole[: len(whole) // 2])

    def make_input(self, random: np.random.Generator) -> np.ndarray:
        shape = random.integers(1, self.rows + 1), WIDTH
        return random.integers(LARGEST_ELEMENT, size=shape).astype(np.float32)

    def check(self, x: np.ndarray, y: np.ndarray, oldest: int) -> None:
        """`oldest` is as it was when the request was sent."""
        if y.shape != x.shape:
            raise AssertionError(f"a request of {x.shape} got an answer of {y.shape}")
        added = y - np.roll(x, self.layers, axis=1)
        generation = added.flat[0]
        if (added != generation).any():
            raise AssertionError("an answer is not that of its request")
        if not oldest <= generation <= self.newest:
            raise AssertionError(f"generation {generation} answered, not {oldest} to {self.newest}")
