"""Valid models that tempt an optimizer or a kernel into a wrong answer, with answers from NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto
from operator_checks import Step, expect, floats, integers, longs, node

IMAGE = floats(2, 24, 13, 17)


def windows(x, size):
    return sliding_window_view(x, (size, size), axis=(2, 3))


def test_an_overhang_does_not_count_as_padding():
    padded = np.pad(IMAGE, [(0, 0), (0, 0), (1, 1), (1, 1)])
    overhanging = np.pad(padded, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
    expected = np.nanmean(windows(overhanging, 4)[:, :, ::2, ::2], axis=(4, 5))
    window = {"kernel_shape": [4, 4], "strides": [2, 2], "pads": [1] * 4}
    Step("AveragePool", IMAGE, ceil_mode=1, count_include_pad=1, **window).gives(expected)


def test_zeros_padded_in_can_win_a_max_pool():
    x = -np.abs(IMAGE)
    nodes = [node("Pad", ["x", "pads"], ["p"]), node("MaxPool", ["p"], ["y"], kernel_shape=[3, 3])]
    y = windows(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), 3).max(axis=(4, 5))
    expect(nodes, {"x": x}, {"y": y}, {"pads": longs(0, 0, 1, 1, 0, 0, 1, 1)})


@pytest.mark.parametrize("value", [0, 2])
def test_a_crop_before_a_convolution_stays_a_crop(value):
    w = floats(20, 24, 3, 3) / 16
    nodes = [node("Pad", ["x", "pads", "v"], ["p"]), node("Conv", ["p", "w"], ["y"], pads=[1] * 4)]
    cropped = np.pad(IMAGE[:, :, 2:, :-1], [(0, 0), (0, 0), (0, 1), (1, 0)], constant_values=value)
    padded = np.pad(cropped, [(0, 0), (0, 0), (1, 1), (1, 1)])
    y = np.einsum("nchwij,ocij->nohw", windows(padded, 3), w)
    weights = {"pads": longs(0, 0, -2, 1, 0, 0, 1, -1), "v": np.float32(value), "w": w}
    expect(nodes, {"x": IMAGE}, {"y": y}, weights)


def test_a_negative_scale_turns_a_max_pool_into_a_min_pool():
    x = integers(np.int8, 1, 24, 9, 9)
    nodes = [
        node("DequantizeLinear", ["x", "s", "z"], ["a"]),
        node("MaxPool", ["a"], ["b"], kernel_shape=[2, 2]),
        node("QuantizeLinear", ["b", "s", "z"], ["y"]),
    ]
    y = windows(x, 2).min(axis=(4, 5))
    expect(nodes, {"x": x}, {"y": y}, {"s": np.float32(-0.5), "z": np.int8(3)})


def test_fused_values_can_be_outputs_too():
    x, w, b = floats(37, 64), floats(64, 50) / 8, floats(50)
    nodes = [
        node("MatMul", ["x", "w"], ["product"]),
        node("Add", ["product", "b"], ["sum"]),
        node("Sigmoid", ["sum"], ["gate"]),
        node("Mul", ["sum", "gate"], ["y"]),
    ]
    total = x @ w + b
    gate = 1 / (1 + np.exp(-total))
    expected = {"y": total * gate, "gate": gate, "sum": total, "product": x @ w}
    expect(nodes, {"x": x}, expected, {"w": w, "b": b})


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 0, 1)])
def test_a_transpose_before_a_product_is_the_one_stated(order):
    x, w = floats(20, 20, 20), floats(20, 20) / 4
    nodes = [node("Transpose", ["x"], ["t"], perm=order), node("MatMul", ["t", "w"], ["y"])]
    expect(nodes, {"x": x}, {"y": x.transpose(order) @ w}, {"w": w})


def test_a_product_over_nothing_is_zero():
    bias = floats(40)
    Step("Gemm", floats(33, 0), floats(0, 40), bias).gives(np.tile(bias, (33, 1)))


def test_integer_products_do_not_saturate():
    a, b = np.full((9, 512), 255, np.uint8), np.tile(np.int8([127, -128]), (512, 20))
    Step("MatMulInteger", a, b).gives(a.astype(np.int32) @ b)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_division_is_exact(dtype):
    a, b = integers(dtype, 1000), integers(dtype, 1000, seed=1) % 2000 - 1000 | 1
    Step("Div", a, b, fed=2).gives(np.abs(a) // np.abs(b) * np.sign(a) * np.sign(b))


@pytest.mark.parametrize(
    ("code", "dtype"),
    [(TensorProto.FLOAT16, np.float16), (TensorProto.INT32, np.int32), (TensorProto.BOOL, bool)],
)
def test_a_cast_there_and_back_loses_what_it_should(code, dtype):
    x = IMAGE * 100
    nodes = [node("Cast", ["x"], ["n"], to=code), node("Cast", ["n"], ["y"], to=TensorProto.FLOAT)]
    expect(nodes, {"x": x}, {"y": x.astype(dtype).astype(np.float32)}, tolerance=0)


def test_layer_norm_survives_a_large_mean():
    x = floats(7, 384) + 30_000
    exact = x.astype(np.float64)
    y = (exact - exact.mean(1, keepdims=True)) / np.sqrt(exact.var(1, keepdims=True) + 1e-5)
    Step("LayerNormalization", x, np.ones(384, np.float32)).gives(y.astype(np.float32))


@pytest.mark.parametrize(("first", "second", "power"), [(1, 1, 2), (0, 1, 2), (0, 0, 2), (1, 1, 4)])
def test_only_a_layer_norm_is_taken_for_one(first, second, power):
    x = floats(48, 48)
    nodes = [
        node("ReduceMean", ["x"], ["mean"], axes=[first]),
        node("Sub", ["x", "mean"], ["centered"]),
        node("Pow", ["centered", "power"], ["powers"]),
        node("ReduceMean", ["powers"], ["moment"], axes=[second]),
        node("Add", ["moment", "epsilon"], ["sum"]),
        node("Sqrt", ["sum"], ["root"]),
        node("Div", ["centered", "root"], ["y"]),
    ]
    centered = x - x.mean(first, keepdims=True)
    y = centered / np.sqrt((centered**power).mean(second, keepdims=True) + np.float32(0.01))
    weights = {"power": np.float32(power), "epsilon": np.float32(0.01)}
    expect(nodes, {"x": x}, {"y": y}, weights, opset=17)


def test_nan_gets_through():
    x = IMAGE.copy()
    x.flat[::97] = np.nan
    Step("Relu", x).gives(np.maximum(x, 0))
    Step("Clip", x, np.float32(0), np.float32(6)).gives(np.clip(x, 0, 6))
    Step("MaxPool", x, kernel_shape=[3, 3]).gives(windows(x, 3).max(axis=(4, 5)))
    Step("ReduceMin", x, longs(1)).gives(x.min(1, keepdims=True))
    Step("ArgMin", x, axis=1).gives(x.argmin(1, keepdims=True))
    nodes = [node("MatMul", ["x", "w"], ["product"]), node("Relu", ["product"], ["y"])]
    w = floats(17, 40)
    expect(nodes, {"x": x}, {"y": np.maximum(x @ w, 0)}, {"w": w})


def test_each_reshape_reads_its_own_zeros():
    nodes = [node("Reshape", ["x", "a"], ["r"], allowzero=1), node("Reshape", ["r", "b"], ["y"])]
    weights = {"a": longs(4, 0, 2), "b": longs(0, 0, 5)}
    expect(nodes, {"x": floats(0, 8)}, {"y": floats(4, 0, 5)}, weights)


@pytest.mark.parametrize(("old", "new"), [(14, 3), (20, 6), (44, 30), (6, 27)])
def test_nearest_neighbours_break_exact_ties_as_stated(old, new):
    x = np.arange(old, dtype=np.float32)
    doubled = (2 * np.arange(new) + 1) * old
    for mode, shift in [("round_prefer_ceil", 0), ("round_prefer_floor", 1)]:
        step = Step("Resize", x, None, None, longs(new), nearest_mode=mode)
        step.gives(x[(doubled - shift) // (2 * new)])
