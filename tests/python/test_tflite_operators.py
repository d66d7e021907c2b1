"""Each TFLite operator on plain numbers, against LiteRT's reference kernels."""

import struct
from itertools import product

import numpy as np
import pytest
from tflite_models import (
    OPTIMIZED,
    Model,
    assert_matches_litert,
    fixed,
    floats,
    given,
    normal,
    options,
    result,
    run_tercel,
    single,
    weights,
    whole,
)

SAME, VALID = 0, 1
INT32, INT64 = 2, 4


def ints(*shape):
    return given(whole(-9, 10, *shape))


def truths(*shape):
    return given(whole(0, 2, *shape, dtype="bool"))


def positive(*shape):
    return given(np.abs(normal(*shape)) + np.float32(0.1))


def elementwise_cases():
    names = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6 RELU_0_TO_1"
    for name in f"{names} RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE".split():
        yield name, [given(4 * normal(3, 20))]
    for name in ("LOG", "RSQRT", "SQRT"):
        yield name, [positive(3, 5)]
    for name, activation in product(("Add", "Sub", "Mul", "Div"), range(4)):
        settings = options(name, fusedActivationFunction=activation)
        yield name.upper(), [floats(2, 1, 5), floats(3, 1)], None, settings
        yield name.upper(), [ints(4, 3), [3, -2, 4]], result("int32"), settings
    for name in ("FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        yield name, [floats(4, 5), floats(5)]
        yield name, [ints(9, 3), [3, -2, 4]], result("int32")
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        yield name, [ints(20, 5), ints(5)], result("bool")
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        yield name, [truths(4, 5), truths(5)], result("bool")
    yield "LOGICAL_NOT", [truths(7)], result("bool")
    yield "ADD_N", [floats(2, 3), floats(2, 3), floats(2, 3)]
    yield "ATAN2", [floats(20), floats(20)]
    yield "POW", [positive(4, 5), floats(5)]
    yield "PRELU", [floats(1, 3, 3, 4), weights(1, 1, 4)]
    yield "BITWISE_XOR", [ints(9), ints(9)], result("int32")
    yield "RIGHT_SHIFT", [ints(3), [0, 1, 3]], result("int32")
    yield "BITCAST", [floats(5)], result("int32")
    yield "BUCKETIZE", [ints(30)], result("int32"), options("Bucketize", boundaries=[-3, 0, 4.5])
    for dtype in ("int32", "int64", "bool", "float16"):
        yield "CAST", [given(9 * normal(20))], result(dtype)
    yield "DEQUANTIZE", [given(normal(9).astype(np.float16))]
    yield "FAKE_QUANT", [floats(50)], None, options("FakeQuant", min=-0.7, max=1.2, numBits=4)
    yield "LEAKY_RELU", [floats(9)], None, options("LeakyRelu", alpha=0.3)
    for approximate in (False, True):
        yield "GELU", [floats(30)], None, options("Gelu", approximate=approximate)
    yield "SOFTMAX", [floats(2, 3, 7)], None, options("Softmax", beta=0.7)
    yield "L2_NORMALIZATION", [floats(3, 7)], None, options("L2Norm")
    yield "SELECT", [truths(3), floats(3, 3), floats(3, 3)]
    yield "SELECT_V2", [truths(3), floats(3, 3), floats(1)]


def layer_cases():
    for padding, (stride, dilation) in product((SAME, VALID), [(1, 1), (2, 1), (1, 2)]):
        sliding = {"padding": padding, "strideW": stride, "strideH": 1 + stride // 2 * 2}
        window = {**sliding, "dilationWFactor": dilation, "fusedActivationFunction": stride}
        x = floats(2, 9, 10, 4)
        for channels in (4, 2):
            operands = [x, weights(6, 3, 2, channels), weights(6)]
            yield "CONV_2D", operands, None, options("Conv2D", **window)
        settings = options("DepthwiseConv2D", **window, depthMultiplier=2)
        yield "DEPTHWISE_CONV_2D", [x, weights(1, 3, 4, 8), weights(8)], None, settings
        settings = options("Conv3D", **window, strideD=2)
        yield "CONV_3D", [floats(1, 5, 6, 7, 2), weights(2, 3, 2, 2, 3), weights(3)], None, settings
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
            yield name, [x], None, options("Pool2D", **sliding, filterWidth=3, filterHeight=2)
    for padding, shape in [(SAME, [2, 8, 9, 3]), (VALID, [2, 9, 12, 3])]:
        settings = options("TransposeConv", padding=padding, strideW=2, strideH=2)
        operands = [shape, weights(3, 3, 4, 2), floats(2, 4, 5, 2), weights(3)]
        yield "TRANSPOSE_CONV", operands, None, settings
    operands = [[1, 4, 6, 4, 3], weights(2, 3, 3, 3, 2), floats(1, 2, 3, 4, 2), weights(3)]
    yield "CONV_3D_TRANSPOSE", operands, None, options("Conv3D", strideD=2, strideH=2, strideW=1)
    for keep in (False, True):
        settings = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=1)
        yield "FULLY_CONNECTED", [floats(2, 3, 4), weights(5, 4), weights(5)], None, settings
    yield "FULLY_CONNECTED", [floats(2, 3, 4), floats(5, 12), None], None, options("FullyConnected")
    for x, y in product((False, True), repeat=2):
        settings = options("BatchMatMul", adjX=x, adjY=y)
        yield "BATCH_MATMUL", [floats(2, 1, 4, 4), floats(3, 4, 4)], None, settings
    settings = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    yield "LOCAL_RESPONSE_NORMALIZATION", [floats(1, 2, 3, 8)], None, settings
    for (corners, centers), size in product([(0, 0), (1, 0), (0, 1)], ([9, 14], [3, 4])):
        for name, kind in [("BILINEAR", "Bilinear"), ("NEAREST_NEIGHBOR", "NearestNeighbor")]:
            settings = options(f"Resize{kind}", alignCorners=corners, halfPixelCenters=centers)
            yield f"RESIZE_{name}", [floats(2, 5, 7, 3), size], None, settings
    yield "DEPTH_TO_SPACE", [floats(1, 2, 3, 8)], None, options("DepthToSpace", blockSize=2)
    yield "SPACE_TO_DEPTH", [floats(1, 4, 6, 3)], None, options("SpaceToDepth", blockSize=2)


def shape_cases():
    x = floats(2, 1, 3, 4)
    margins = [[1, 0], [0, 0], [2, 1], [0, 3]]
    yield "BATCH_TO_SPACE_ND", [floats(8, 2, 3, 2), [2, 2], [[0, 1], [2, 0]]]
    yield "SPACE_TO_BATCH_ND", [floats(2, 5, 4, 2), [2, 3], [[0, 1], [2, 0]]]
    yield "BROADCAST_ARGS", [[3, 1], [2, 1, 4]], result("int32")
    yield "BROADCAST_TO", [x, [2, 2, 5, 3, 4]]
    yield "CONCATENATION", [x, floats(2, 1, 2, 4)], None, options("Concatenation", axis=-2)
    yield "EXPAND_DIMS", [x, -1]
    yield "FILL", [given(np.int32([2, 3])), floats()]
    yield "PACK", [x, floats(2, 1, 3, 4)], None, options("Pack", valuesCount=2, axis=-2)
    yield "UNPACK", [x], [result() for _ in range(3)], options("Unpack", num=3, axis=2)
    yield "PAD", [x, margins]
    yield "PADV2", [x, margins, floats()]
    for mode in (0, 1):
        yield "MIRROR_PAD", [x, margins], None, options("MirrorPad", mode=mode)
    edges = {"edgePaddingLow": [1, -1], "edgePaddingHigh": [0, 2], "interiorPadding": [1, 2]}
    yield "STABLEHLO_PAD", [floats(3, 4), floats()], None, options("StablehloPad", **edges)
    yield "RANGE", [given(np.int32(9)), 0, -2], result("int32")
    yield "RANK", [x], result("int32")
    yield "RESHAPE", [x, [4, -1]]
    yield "RESHAPE", [x], None, options("Reshape", newShape=[-1, 2])
    yield "REVERSE_V2", [x, [2, 3]]
    yield "SHAPE", [x], result("int64"), options("Shape", outType=INT64)
    yield "SPLIT", [-1, x], [result(), result()], options("Split", numSplits=2)
    yield "SPLIT_V", [x, [1, -1], 3], [result(), result()], options("SplitV", numSplits=2)
    for axes in ([], [-3]):
        yield "SQUEEZE", [floats(2, 1, 3, 1)], None, options("Squeeze", squeezeDims=axes)
    yield "TILE", [x, [1, 2, 3, 1]]
    yield "TRANSPOSE", [x, [3, 0, -2, 1]]


def indexing_cases():
    x = floats(4, 5, 6)
    for starts in ([1, 0, 2], [9, 0, -4]):
        yield "DYNAMIC_UPDATE_SLICE", [x, floats(2, 5, 3), given(np.int32(starts))]
    yield "EMBEDDING_LOOKUP", [given(whole(0, 4, 7)), weights(4, 3)]
    yield "GATHER", [x, 2], None, options("Gather", axis=1)
    for axis, batch in [(0, 0), (-1, 0), (2, 1)]:
        settings = options("Gather", axis=axis, batchDims=batch)
        yield "GATHER", [x, given(whole(0, 4, 4, 2))], None, settings
    yield "GATHER_ND", [x, given(whole(0, 4, 3, 2))]
    yield "MATRIX_DIAG", [floats(2, 3)]
    yield "MATRIX_SET_DIAG", [x, floats(4, 5)]
    yield "MATRIX_SET_DIAG", [floats(5, 3), floats(3)]
    for axis in (-1, 0):
        yield "ONE_HOT", [ints(6), 5, floats(), floats()], None, options("OneHot", axis=axis)
    yield "REVERSE_SEQUENCE", [x, [0, 5, 2, 3]], None, options("ReverseSequence", seqDim=1)
    yield "SCATTER_ND", [given(whole(0, 3, 8, 2)), floats(8, 2), [3, 3, 2]]
    yield "SLICE", [x, given(np.int32([1, 0, 2])), [2, -1, 3]]
    operands = [[[0, 1], [2, 2]], [3, 4], floats(2), floats()]
    yield "SPARSE_TO_DENSE", operands, None, options("SparseToDense")
    for masks in [{}, {"beginMask": 1, "endMask": 4}, {"shrinkAxisMask": 1}, {"newAxisMask": 2}]:
        operands = [x, [1, -1, 0], [3, 0, 99], [1, -2, 2]]
        yield "STRIDED_SLICE", operands, None, options("StridedSlice", **masks)
    yield (
        "STRIDED_SLICE",
        [x, [1, 2], [2, 3], [1, 1]],
        None,
        options("StridedSlice", ellipsisMask=1),
    )
    yield (
        "STRIDED_SLICE",
        [x, [1, 2, 3], [2, 3, 1], [1] * 3],
        None,
        options("StridedSlice", offset=1),
    )
    yield "UNIQUE", [ints(30)], [result("int32"), result("int32")], options("Unique")
    yield "WHERE", [truths(4, 5)], result("int64")


def reduction_cases():
    for axes, keep in [([1], False), ([0, -1, 2], True), (np.int32([]), False)]:
        settings = options("Reducer", keepDims=keep)
        for name in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"):
            yield name, [floats(2, 3, 4), axes], None, settings
        yield "MEAN", [ints(2, 3, 4), axes], result("int32"), settings
        for name in ("REDUCE_ALL", "REDUCE_ANY"):
            yield name, [truths(2, 3, 2), axes], result("bool"), settings
    yield "ARG_MAX", [ints(9, 30), 1], result("int32"), options("ArgMax", outputType=INT32)
    yield "ARG_MIN", [floats(9, 3), [0]], result("int64"), options("ArgMin", outputType=INT64)
    for exclusive, reverse in product((False, True), repeat=2):
        settings = options("Cumsum", exclusive=exclusive, reverse=reverse)
        yield "CUMSUM", [floats(3, 4), -1], None, settings
    yield "TOPK_V2", [ints(3, 30), 4], [result("int32"), result("int32")]
    yield "SEGMENT_SUM", [floats(4, 3), given(np.int32([0, 0, 1, 2]))]
    for name in ("MAX", "MIN", "PROD", "SUM"):
        yield f"UNSORTED_SEGMENT_{name}", [ints(4, 3), [2, 0, -1, 2], 4], result("int32")
        yield f"UNSORTED_SEGMENT_{name}", [floats(4, 3), [1, 0, -1, 1], 2]


def suppression_cases():
    corners = np.abs(normal(40, 2))
    operands = [given(np.hstack([corners, corners + 1])), positive(40)]
    limits = [fixed(np.float32(0.4)), fixed(np.float32(0.3))]
    indices, count = result("int32"), result("int32")
    for most in (5, 40):
        yield "NON_MAX_SUPPRESSION_V4", [*operands, most, *limits], [indices, count]
        for sigma in np.float32([0, 0.5]):
            inputs = [*operands, most, *limits, fixed(sigma)]
            yield "NON_MAX_SUPPRESSION_V5", inputs, [indices, result(), count]


FAMILIES = elementwise_cases, layer_cases, shape_cases, indexing_cases, reduction_cases
CASES = [case for family in (*FAMILIES, suppression_cases) for case in family()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_operator(case):
    # That reference kernel leaves out the last channel of its neighbourhood.
    is_off = case[0] == "LOCAL_RESPONSE_NORMALIZATION"
    assert_matches_litert(single(*case), kernels=OPTIMIZED if is_off else "BUILTIN_REF")


@pytest.mark.parametrize("lengths", [[1, 16], [4, 8], [8, 32]])
def test_complex_numbers_pass_from_a_fourier_transform_to_their_parts(lengths):
    model = Model()
    spectrum = model.add(
        "RFFT2D", [floats(3, min(lengths[0], 5), 12), lengths], result("complex64")
    )
    rows = model.add("RESHAPE", [spectrum, [3, -1]], result("complex64"))
    model.gives(*(model.add(part, [rows]) for part in ("REAL", "IMAG", "COMPLEX_ABS")))
    assert_matches_litert(model)


@pytest.mark.parametrize("start", range(6))
def test_a_slice_of_a_concatenation(start):
    model = Model()
    parts = [floats(2, 3), floats(1, 3), floats(4, 3)]
    joined = model.add("CONCATENATION", parts, None, options("Concatenation"))
    model.gives(*(model.add("SLICE", [joined, [start, 0], [n, -1]]) for n in (0, 1, 2, -1)))
    assert_matches_litert(model)


def test_mediapipes_transposed_convolution_is_the_builtin_one():
    x, kernel, bias = floats(1, 4, 5, 3), weights(2, 2, 2, 3), weights(2)
    settings = options("TransposeConv", padding=VALID, strideW=2, strideH=2)
    builtin = single("TRANSPOSE_CONV", [[1, 8, 10, 2], kernel, x, bias], None, settings)
    shaped = result(shape=[1, 8, 10, 2])
    custom = single(
        "Convolution2DTransposeBias", [x, kernel, bias], shaped, struct.pack("3i", 2, 2, 2)
    )
    ours, theirs = (run_tercel(each.to_bytes(), [x.array]) for each in (custom, builtin))
    np.testing.assert_array_equal(ours, theirs)
