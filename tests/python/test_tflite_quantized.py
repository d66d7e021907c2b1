"""Quantized TFLite operators are within one step of LiteRT's reference kernels."""

from itertools import product

import numpy as np
import pytest
from tflite_models import (
    OPTIMIZED,
    Value,
    assert_matches_litert,
    fixed,
    floats,
    given,
    options,
    random,
    result,
    single,
    weights,
    whole,
)

SCALE = 0.03


def middle(dtype):
    return 128 if dtype == "uint8" else 0


def coding(dtype, scale, offset):
    """16-bit values have no zero point, and steps 256 times as fine."""
    return (scale / 256, 0) if dtype == "int16" else (scale, middle(dtype) + offset)


def codes(dtype, *shape, scale=SCALE, offset=-7):
    limits = np.iinfo(dtype)
    scale, zero_point = coding(dtype, scale, offset)
    elements = whole(limits.min, limits.max + 1, *shape, dtype=dtype)
    return given(elements, scale=scale, zero_point=zero_point)


def coded(dtype, scale=SCALE, offset=-7):
    return result(dtype, *coding(dtype, scale, offset))


def filters(*shape, axis=None, dtype="int8"):
    scale = 0.004 if axis is None else random.uniform(0.002, 0.006, shape[axis])
    zero_point = 120 if dtype == "uint8" else 0
    elements = whole(-127, 128, *shape) + middle(dtype)
    return fixed(elements.astype(dtype), scale=scale, zero_point=zero_point, axis=axis or 0)


def layer(x, *shape, axis):
    """Weights, and a bias for them."""
    count = shape[axis]
    kernel = filters(*shape, dtype="uint8") if x.dtype == "uint8" else filters(*shape, axis=axis)
    bias = whole(-3000, 3000, count, dtype="int64" if x.dtype == "int16" else "int32")
    return kernel, fixed(bias, scale=np.float32(x.scale) * np.float32(kernel.scale))


STRIDES = {"strideW": 1, "strideH": 2}


def cases(dtype):
    x, y, same = codes(dtype, 2, 7, 8, 4), coded(dtype, 0.05, 11), coded(dtype)
    for activation in (0, 1, 3):
        fused = {"fusedActivationFunction": activation}
        yield (
            "CONV_2D",
            [x, *layer(x, 5, 3, 3, 4, axis=0)],
            y,
            options("Conv2D", **STRIDES, **fused),
        )
        settings = options("DepthwiseConv2D", **STRIDES, **fused, depthMultiplier=1)
        yield "DEPTHWISE_CONV_2D", [x, *layer(x, 1, 3, 3, 4, axis=3)], y, settings
        settings = options("FullyConnected", **fused)
        yield "FULLY_CONNECTED", [x, *layer(x, 6, 32, axis=0)], y, settings
        for name in ("Add", "Sub", "Mul"):
            operands = [x, codes(dtype, 8, 1, scale=0.02, offset=30)]
            yield name.upper(), operands, y, options(name, **fused)
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
            settings = options("Pool2D", **STRIDES, **fused, filterWidth=2, filterHeight=3)
            yield name, [x], same, settings
    kernel, bias = layer(x, 3, 3, 3, 4, axis=0)
    yield "TRANSPOSE_CONV", [[2, 14, 8, 3], kernel, x, bias], y, options("TransposeConv", **STRIDES)
    for name in ("RELU", "RELU6"):
        yield name, [x], y
    yield "LEAKY_RELU", [x], y, options("LeakyRelu", alpha=0.2)
    yield "MEAN", [x, [1, 2]], y, options("Reducer")
    yield "REDUCE_MAX", [x, [1]], same, options("Reducer")
    yield "MAXIMUM", [x, codes(dtype, 4)], same
    yield "PAD", [x, [[0, 0], [1, 2], [0, 1], [0, 0]]], same
    yield "RESIZE_BILINEAR", [x, [14, 16]], same, options("ResizeBilinear", halfPixelCenters=True)
    yield "QUANTIZE", [floats(50)], y
    yield "QUANTIZE", [x], coded("int8", 0.05, 3)
    yield "DEQUANTIZE", [x]
    if dtype == "int16":
        return
    yield "HARD_SWISH", [x], y
    yield "PRELU", [x, codes(dtype, 1, 1, 4, scale=0.004)], y
    yield "LOGISTIC", [x], coded(dtype, 1 / 256, -128)
    yield "SOFTMAX", [x], coded(dtype, 1 / 256, -128), options("Softmax", beta=1.0)
    yield "LOG_SOFTMAX", [x], coded(dtype, 1 / 16, 127)
    yield "TANH", [x], coded(dtype, 1 / 128, 0)
    yield "L2_NORMALIZATION", [x], coded(dtype, 1 / 128, 0), options("L2Norm")
    yield "SPACE_TO_BATCH_ND", [x, [2, 2], [[1, 0], [0, 2]]], same
    yield "SUM", [x, [3]], y, options("Reducer")
    if dtype == "uint8":
        parts = [x, codes(dtype, 2, 7, 8, 2, scale=0.05, offset=11)]
        yield "CONCATENATION", parts, y, options("Concatenation", axis=3)
    else:
        yield "BATCH_MATMUL", [x, codes(dtype, 4, 3, scale=0.01)], y, options("BatchMatMul")
        yield "GELU", [x], y, options("Gelu")
        yield "SQUARED_DIFFERENCE", [x, codes(dtype, 4)], y


CASES = [(dtype, case) for dtype in ("int8", "uint8", "int16") for case in cases(dtype)]


@pytest.mark.parametrize("case", [c for _, c in CASES], ids=[f"{d}-{c[0]}" for d, c in CASES])
def test_operator(case):
    assert_matches_litert(single(*case), steps=0 if "POOL" in case[0] else 1)


def hybrid_cases():
    for batch, axis in product((1, 3), (None, 0)):
        x = floats(batch, 6, 6, 8)
        operands = [x, filters(5, 3, 3, 8, axis=axis), weights(5)]
        yield "CONV_2D", operands, None, options("Conv2D", **STRIDES)
        for asymmetric in (False, True):
            settings = options("FullyConnected", asymmetricQuantizeInputs=asymmetric)
            operands = [floats(batch, 40), filters(7, 40, axis=axis), weights(7)]
            yield "FULLY_CONNECTED", operands, None, settings
        yield "EMBEDDING_LOOKUP", [given(whole(0, 9, batch)), filters(9, 4, axis=axis)]
    settings = options("DepthwiseConv2D", **STRIDES, depthMultiplier=1)
    yield "DEPTHWISE_CONV_2D", [x, filters(1, 3, 3, 8, axis=3), weights(8)], None, settings
    settings = options("BatchMatMul", asymmetricQuantizeInputs=True)
    yield "BATCH_MATMUL", [floats(2, 3, 16), filters(16, 5)], None, settings
    nibbles = Value(whole(0, 256, 64, dtype="uint8"), "int4", 0.1, fields={"shape": [4, 32]})
    yield "FULLY_CONNECTED", [floats(3, 32), nibbles, weights(4)], None, options("FullyConnected")


@pytest.mark.parametrize("case", list(hybrid_cases()), ids=lambda case: case[0])
def test_hybrid_operator_rounds_its_input_as_litert_does(case):
    assert_matches_litert(single(*case), kernels=OPTIMIZED)
