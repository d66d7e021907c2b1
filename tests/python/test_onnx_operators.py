"""Operators where the standard's own cases are thin: old opsets, odd attributes, bad operands."""

from itertools import product

import numpy as np
import pytest
from operator_checks import BACKENDS, Step, floats, integers, longs
from small_models import refusal

X = floats(2, 4, 3, 5)
CHANNELS = [floats(4, seed=1), floats(4, seed=2), floats(4, seed=3), np.abs(floats(4))]
BYTES = integers(np.uint8, 2, 4, 6, 5)
FILTERS = integers(np.int8, 6, 2, 3, 3) // 2  # full-range pairs saturate in ONNX Runtime on AVX2
SCALES = np.float32([0.01, 0.02, 0.03, 0.04, 0.05, 0.06])
LARGEST, LEAST = np.iinfo(np.int64).max, np.iinfo(np.int64).min


def label(step):
    return f"{step.nodes[0].op_type}-{step.opset}"


STEPS = [
    Step("Softmax", X, opset=11),
    Step("LogSoftmax", X, opset=11, axis=2),
    Step("Hardmax", X, opset=11, axis=-2),
    Step("Clip", X, opset=10, min=-0.5),
    Step("Clip", np.float32([-np.inf, 1, np.inf]), np.float32(0)),
    Step("Clip", longs(LEAST, 0, LARGEST), None, np.int64(LARGEST - 1)),
    Step("Pow", longs(2, 3, 4), np.float32([0.5, 2, 3])),
    Step("Mod", np.int32([7, -7, 7, -7]), np.int32([3, 3, -3, -3]), fed=2),
    Step("Softplus", np.float32([-100, -20, 0, 20, 100])),
    Step("Slice", X, opset=9, starts=[1, -4], ends=[LARGEST, -1], axes=[1, 3]),
    Step("Squeeze", floats(1, 3, 1, 2), opset=11, axes=[-2]),
    Step("Squeeze", floats(1, 3, 1, 2)),
    Step("Unsqueeze", X, opset=11, axes=[-1, 0]),
    Step("Split", X, opset=11, results=2, axis=-1, split=[1, 4]),
    Step("Split", X, results=3, axis=3, num_outputs=3),
    Step("Flatten", X, axis=4),
    Step("Tile", X, longs(2, 1, 3, 2)),
    Step("Pad", X, opset=10, pads=[0, 0, 1, -1, 0, 0, -2, 3], value=1.5),
    Step("Pad", X, longs(2, -1, 1, 2), None, longs(2, -1), mode="reflect"),
    Step("Pad", X, longs(0, 1, 0, -2, 1, 0, 4, 2), mode="edge"),
    Step("ReduceSum", X, opset=11, axes=[-1, 1], keepdims=0),
    Step("ReduceMean", X, opset=13, axes=[0, 2]),
    Step("ReduceL2", np.int32([[3, 4], [5, 12]]), longs(1)),
    Step("ReduceLogSumExp", X * 100, opset=13, axes=[1], keepdims=0),
    Step("ArgMin", np.round(X), axis=2, select_last_index=1),
    Step("TopK", np.round(X), opset=9, results=2, k=2, axis=1),
    Step("CumSum", X, np.int32(-2), exclusive=1, reverse=1),
    Step("GatherElements", X, integers(np.int32, 2, 7, 2, 5) % 8 - 4, fed=2, axis=1),
    Step("GatherND", X, integers(np.int64, 2, 6, 2) % 6 - 3, fed=2, batch_dims=1),
    Step("ScatterND", X, longs([1, -1], [0, 2], [1, 3]), floats(3, 3, 5), reduction="add"),
    Step("NonZero", np.round(X)),
    Step("OneHot", longs([0, -1], [5, 2]), np.int64(3), np.float32([2, 7]), axis=1),
    Step("Range", np.float32(0), np.float32(0.3), np.float32(0.1)),
    Step("Range", np.int64(9), np.int64(-4), np.int64(-3)),
    Step("Gemm", floats(5, 3), floats(4, 5), floats(3, 1), opset=7, transA=1, transB=1, beta=0.5),
    Step("BatchNormalization", X, *CHANNELS, opset=7, epsilon=0.1),
    Step("BatchNormalization", X, *[np.abs(X[0])] * 4, opset=7, spatial=0),
    Step("InstanceNormalization", X[0].reshape(3, 4, 5), *CHANNELS[:2]),
    Step("GroupNormalization", X, *CHANNELS[:2], num_groups=2),
    Step("LRN", X, size=3, alpha=0.5, beta=0.6, bias=2.0),
    Step("GlobalLpPool", X, p=3),
    Step("DepthToSpace", X, opset=9, blocksize=2),
    Step("QuantizeLinear", X, SCALES[:5], np.int8([0, 9, -9, 100, -100]), axis=-1),
    Step("DynamicQuantizeLinear", X, results=3),
    Step("DynamicQuantizeLinear", X * 0, results=3),
    Step("MatMulInteger", BYTES, integers(np.int8, 5, 3) // 2, np.uint8(7), np.int8([1, -2, 3])),
    Step("ConvInteger", BYTES, BYTES[:, :, :3, :3], np.uint8(9), np.uint8(130), pads=[1, 0, 2, 1]),
    Step(
        "QLinearMatMul",
        *(integers(np.int8, 2, 9, 7), np.float32(0.1), np.int8(-5)),
        *(integers(np.int8, 7, 6) // 2, SCALES, np.zeros(6, np.int8), np.float32(0.17), np.int8(9)),
    ),
    Step(
        "QLinearConv",
        *(BYTES, np.float32(0.1), np.uint8(120), FILTERS, SCALES, np.zeros(6, np.int8)),
        *(np.float32(0.7), np.uint8(99), integers(np.int32, 6) % 999),
        group=2,
        pads=[1, 1, 1, 1],
    ),
]


@pytest.mark.parametrize("step", STEPS, ids=label)
def test_a_step_matches_onnxruntime(step):
    step.matches_onnxruntime()


@pytest.mark.parametrize("step", [1, 2, -1, -3, LARGEST, LEAST])
def test_slices_clamp_their_bounds(step):
    x = np.arange(5)
    for start, end in product([-5, -2, 0, 3, 5, LARGEST], [LEAST, -6, -1, 0, 4, LARGEST]):
        Step("Slice", x, longs(start), longs(end), None, longs(step)).gives(x[start:end:step])


@pytest.mark.parametrize("mode", ["reflect", "wrap", "edge"])
def test_padding_may_be_longer_than_the_axis(mode):
    x = floats(1, 3)
    Step("Pad", x, longs(2, 7, 1, 8), mode=mode).gives(np.pad(x, [(2, 1), (7, 8)], mode))


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij, jk, kl", [(2, 3), (3, 4), (4, 5)]),
        ("...ij,...jk->k...i", [(2, 1, 3, 4), (5, 4, 2)]),
        ("ijkji->kj", [(2, 3, 4, 3, 2)]),
        ("ba,Ac", [(2, 3), (4, 1)]),
        ("ij,ij,i->", [(2, 3), (1, 3), (2,)]),
        (",i->i", [(), (3,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum_matches_numpy(equation, shapes):
    operands = [floats(*shape, seed=i) for i, shape in enumerate(shapes)]
    Step("Einsum", *operands, fed=3, equation=equation).gives(np.einsum(equation, *operands))


def test_opset_6_broadcasts_from_an_axis():
    b = floats(4, 3)
    Step("Sub", X, b, opset=6, broadcast=1, axis=1).gives(X - b[:, :, None])


def test_half_precision_does_not_overflow_on_the_way():
    x = np.full((1, 1, 8, 8), 3000, np.float16)
    Step("AveragePool", x, kernel_shape=[8, 8]).gives(x[:, :, :1, :1])
    Step("ReduceL2", x).gives(x[:, :, :1, :1] * 8)


REFUSALS = [
    (Step("Gather", X, longs(2), fed=2), "bad_input", "index 2 is out of range"),
    (Step("GatherElements", X[0, 0], longs([5]), fed=2, axis=1), "bad_input", "index 5"),
    (Step("GatherND", X, longs([0, 4]), fed=2), "bad_input", "index 4"),
    (Step("ReverseSequence", X, longs(1, -1, 1, 1), fed=2), "bad_input", "out of range"),
    (Step("Reshape", X, longs(7, -1)), "bad_input", "cannot reshape"),
    (Step("Unsqueeze", X, longs(1, -5)), "bad_input", "listed twice"),
    (Step("Split", X, longs(1, 2), results=2, axis=1), "bad_input", "add up to 3"),
    (Step("Slice", X, longs(0), longs(1), None, longs(0)), "bad_input", "step 0"),
    (Step("Conv", X, floats(2, 4, 1, 1), floats(3)), "bad_input", "takes 2 values, not 3"),
    (Step("MaxPool", X, kernel_shape=[2, 2], strides=[0, 1], ceil_mode=1), "bad_input", "stride 0"),
    (Step("MaxPool", X, kernel_shape=[4, 2], ceil_mode=1), "bad_input", "spans 4"),
    (Step("LRN", X, size=2**30), "unsupported", "taps"),
    (Step("Einsum", X, equation="ab->c"), "bad_input", "does not label"),
    (
        Step("Conv", floats(1, 8, 1, 1), floats(4096, 8, 2, 2), pads=[2**31 - 1, 1, 0, 0]),
        "out_of_memory",
        "cannot allocate",
    ),
    (Step("Tile", X, longs(1, LARGEST, 1, 1)), "out_of_memory", "too many elements"),
    (Step("Pad", X, longs(*[0] * 8), mode="mirror"), "unsupported", "mirror"),
    (Step("Cast", X, to=14), "unsupported", "complex64"),
    (Step("Dropout", X, np.float32(1), np.True_), "bad_input", "ratio"),
]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("step", "code", "phrase"), REFUSALS, ids=[label(r[0]) for r in REFUSALS])
def test_a_bad_step_is_refused_by_name(step, code, phrase, backend):
    with refusal(code, phrase):
        step.run(backend)
