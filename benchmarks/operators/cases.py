"""One node each, at sizes that real models have and that no workload has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

random = np.random.default_rng(0)


@dataclass(frozen=True)
class Constant:
    array: np.ndarray


Operand = np.ndarray | Constant | None


class Case:
    def __init__(self, operator: str, *operands: Operand, **attributes: object) -> None:
        self.operator = operator
        self.operands = operands
        self.attributes: dict[str, Any] = attributes


def floats(*shape: int) -> np.ndarray:
    return random.standard_normal(shape, np.float32)


def below(bound: int, *shape: int) -> np.ndarray:
    return random.integers(0, bound, shape)


def weights(*shape: int) -> Constant:
    return Constant(floats(*shape) * np.float32(0.05))


def numbers(*values: float) -> Constant:
    return Constant(np.array(values, np.float32))


def integers(*values: int) -> Constant:
    return Constant(np.array(values, np.int64))


def integer(value: int) -> Constant:
    return Constant(np.array(value, np.int64))


def boxes(side: int, *shape: int) -> np.ndarray:
    corners = np.sort(random.uniform(0, side, (*shape, 2, 2)), -2)
    return corners.reshape(*shape, 4).astype(np.float32)


def indexing() -> Iterator[Case]:
    table = floats(300, 2000)
    yield Case("GatherElements", table, below(2000, 300, 2000), axis=1)
    yield Case("GatherElements", floats(1, 8400, 84), below(8400, 1, 300, 84), axis=1)
    yield Case("ScatterElements", table, np.argsort(table)[:, :500], floats(300, 500), axis=1)
    points = np.stack(np.unravel_index(random.permutation(40000)[:5000], (200, 200)), 1)
    yield Case("GatherND", floats(200, 200, 32), points)
    yield Case("ScatterND", floats(200, 200, 32), points, floats(5000, 32))
    yield Case("OneHot", below(100, 5000), integers(100), numbers(0, 1))
    yield Case("NonZero", table > 1)
    yield Case("Compress", floats(20000, 16), floats(20000) > 0, axis=0)
    yield Case("Unique", below(5000, 100000))


def movement() -> Iterator[Case]:
    yield Case("Transpose", floats(1, 720, 1280, 3), perm=[0, 3, 1, 2])
    yield Case("Transpose", below(255, 1, 720, 1280, 3).astype(np.uint8), perm=[0, 3, 1, 2])
    yield Case("DepthToSpace", floats(1, 48, 128, 128), blocksize=4, mode="CRD")
    yield Case("SpaceToDepth", floats(1, 3, 512, 512), blocksize=2)
    yield Case("Pad", floats(1, 64, 128, 128), integers(0, 0, 3, 3, 0, 0, 3, 3), mode="reflect")
    yield Case("Tile", floats(64, 1, 100), integers(1, 200, 2))
    yield Case("Concat", floats(100000, 2), floats(100000, 1), axis=1)
    yield Case("Col2Im", floats(1, 288, 784), integers(30, 30), integers(3, 3))


def images() -> Iterator[Case]:
    frame = floats(1, 3, 720, 1280)
    yield Case("Resize", frame, None, None, integers(1, 3, 384, 640), mode="linear")
    yield Case("Resize", frame, None, None, integers(1, 3, 224, 224), mode="linear", antialias=1)
    yield Case("Resize", floats(1, 19, 65, 129), None, numbers(1, 1, 8, 8), mode="linear")
    yield Case("Resize", floats(1, 256, 40, 40), None, numbers(1, 1, 2, 2), mode="nearest")
    yield Case("Resize", floats(1, 384, 37, 37), None, None, integers(1, 384, 24, 32), mode="cubic")
    yield Case("GridSample", floats(8, 32, 60, 80), np.tanh(floats(8, 300, 4, 2)))
    yield Case("GridSample", floats(1, 3, 256, 256), np.tanh(floats(1, 256, 256, 2)))
    bins = {"output_height": 7, "output_width": 7, "sampling_ratio": 2}
    yield Case("RoiAlign", floats(1, 256, 50, 68), boxes(50, 100), below(1, 100), **bins)
    limits = integers(100), numbers(0.5), numbers(0.3)
    yield Case("NonMaxSuppression", boxes(600, 1, 3000), floats(1, 5, 3000), *limits)
    yield Case("MaxPool", floats(1, 256, 20, 20), kernel_shape=[13, 13], pads=[6] * 4)
    yield Case("MaxPool", floats(1, 64, 8000), kernel_shape=[4], strides=[4])
    yield Case("AveragePool", floats(1, 192, 35, 35), kernel_shape=[3, 3], pads=[1] * 4)


def convolutions() -> Iterator[Case]:
    yield Case("Conv", floats(1, 16, 16, 48, 48), weights(32, 16, 3, 3, 3), pads=[1] * 6)
    yield Case("Conv", floats(1, 32, 16, 28, 28), weights(32, 1, 3, 3, 3), group=32, pads=[1] * 6)
    yield Case("Conv", floats(1, 256, 1000), weights(256, 1, 31), group=256, pads=[15, 15])
    yield Case("Conv", floats(1, 128, 4000), weights(128, 128, 7), dilations=[3], pads=[9, 9])
    yield Case("Conv", floats(1, 32, 20000), weights(1, 32, 7), pads=[3, 3])
    yield Case("Conv", floats(1, 128, 28, 28), weights(128, 4, 3, 3), group=32, pads=[1] * 4)
    yield Case("Conv", floats(1, 32, 56, 56), weights(64, 1, 3, 3), group=32, pads=[1] * 4)
    yield Case("Conv", floats(1, 64, 200, 200), weights(3, 64, 3, 3), pads=[1] * 4)
    yield Case("ConvTranspose", floats(1, 128, 30, 40), weights(128, 64, 4, 4), strides=[2, 2])
    yield Case("ConvTranspose", floats(1, 256, 200), weights(256, 128, 16), strides=[8])
    yield Case("DeformConv", floats(1, 64, 40, 40), weights(64, 64, 3, 3), floats(1, 18, 38, 38))


def reductions() -> Iterator[Case]:
    yield Case("CumSum", floats(2000, 300), integer(0))
    yield Case("CumSum", floats(300, 2000), integer(1))
    yield Case("ReduceMean", floats(50000, 6), integers(1))
    yield Case("ReduceMax", floats(1, 8400, 80), integers(2))
    yield Case("ReduceL2", floats(512, 768), integers(1))
    yield Case("ArgMax", floats(1, 21, 256, 256), axis=1)
    yield Case("TopK", floats(1, 200000), integers(300))
    yield Case("TopK", floats(2000, 64), integers(2))
    yield Case("Softmax", floats(50000, 4))
    yield Case("LogSoftmax", floats(64, 32000))
    yield Case("InstanceNormalization", floats(1, 64, 128, 128), weights(64), weights(64))
    yield Case("LayerNormalization", floats(5000, 48), weights(48))
    yield Case("LRN", floats(1, 96, 55, 55), size=5)


def elementwise() -> Iterator[Case]:
    x, counts = floats(700, 700), below(1000, 700, 700)
    for operator in "Atan", "Elu", "Mish", "Sin", "Softplus":
        yield Case(operator, x)
    yield Case("Pow", np.abs(x), numbers(0.3))
    yield Case("Where", x > 0, x, numbers(0))
    yield Case("Cast", x, to=7)
    for operator in "Div", "Equal", "Mod":
        yield Case(operator, counts, integers(7))


def products() -> Iterator[Case]:
    yield Case("MatMul", floats(5000, 3, 3), floats(5000, 3, 3))
    yield Case("MatMul", floats(100000, 4), weights(4, 4))
    yield Case("MatMul", floats(2000, 512), weights(512, 1))
    yield Case("MatMul", weights(512, 512), floats(512, 300))
    yield Case("MatMul", random.standard_normal((200, 200)), random.standard_normal((200, 200)))
    yield Case("Gemm", floats(1, 768), floats(20000, 768), transB=1)
    yield Case("Einsum", floats(1, 100, 256), floats(1, 256, 64, 64), equation="bqc,bchw->bqhw")
    yield Case("RNN", floats(50, 4, 64), weights(1, 128, 64), weights(1, 128, 128), hidden_size=128)
    yield Case("DFT", floats(200, 1024, 1))


FAMILIES = indexing, movement, images, convolutions, reductions, elementwise, products
