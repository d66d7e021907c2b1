"""The fused and quantized layers of com.microsoft, against ONNX Runtime or their formulas."""

import math

import ml_dtypes
import numpy as np
import pytest
from microsoft_checks import microsoft
from operator_checks import Step, floats, integers, longs

import tercel

X = floats(2, 5, 24)


def codes(count, *shape):
    return np.random.default_rng([count, *shape]).integers(0, count, shape, np.int32)


def scales(*shape):
    return np.abs(floats(*shape)) / 50 + np.float32(0.01)


def test_activations():
    microsoft("Gelu", X).matches_onnxruntime()
    microsoft("FastGelu", X).matches_onnxruntime()
    microsoft("FastGelu", X, floats(24)).matches_onnxruntime()
    microsoft("BiasGelu", X, floats(24)).matches_onnxruntime()
    microsoft("QuickGelu", X).matches_onnxruntime()
    microsoft("QuickGelu", X, alpha=1.0).matches_onnxruntime()
    microsoft("BiasAdd", X, floats(24), X * 2).gives(X * 3 + floats(24))
    left, right = np.split(X + floats(24), 2, -1)
    gate = right * (1 + np.vectorize(math.erf, otypes="f")(right / math.sqrt(2))) / 2
    microsoft("BiasSplitGelu", X, floats(24)).gives(left * gate)


@pytest.mark.parametrize("skip", [(2, 5, 24), (1, 5, 24), (5, 24)])
@pytest.mark.parametrize(
    ("operator", "vectors"),
    [("SkipLayerNormalization", 3), ("SkipSimplifiedLayerNormalization", 2)],
)
def test_skip_norms(operator, vectors, skip):
    for count in range(1, vectors + 1):
        operands = X, floats(*skip, seed=1), *floats(count, 24)
        microsoft(operator, *operands, fed=2).matches_onnxruntime()


def test_a_skip_norm_gives_its_statistics_and_its_sum():
    total = X * 3 + floats(24)
    mean, factor = total.mean(-1, keepdims=True), 1 / np.sqrt(total.var(-1, keepdims=True) + 0.5)
    operands = X, X * 2, np.ones(24, np.float32), None, floats(24)
    step = microsoft("SkipLayerNormalization", *operands, results=4, epsilon=0.5)
    step.gives((total - mean) * factor, mean, factor, total)


def test_simplified_layer_norm():
    Step("SimplifiedLayerNormalization", X, floats(24), results=2).matches_onnxruntime()
    Step(
        "SimplifiedLayerNormalization", X, floats(5, 24), axis=1, epsilon=0.1
    ).matches_onnxruntime()


@pytest.mark.parametrize("channels_last", [0, 1])
def test_group_norm(channels_last):
    x, (gamma, beta) = floats(2, 6, 3, 4), floats(2, 6, 1, 1)
    rows = x.reshape(2, 3, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + 1e-5)
    y = rows.reshape(x.shape) * gamma + beta
    order = (0, 2, 3, 1) if channels_last else (0, 1, 2, 3)
    operands = x.transpose(order), gamma.ravel(), beta.ravel()
    step = microsoft("GroupNorm", *operands, groups=3, activation=1, channels_last=channels_last)
    step.gives((y / (1 + np.exp(-y))).transpose(order))


def test_embeddings():
    words, segments = codes(30, 2, 5), codes(2, 2, 5)
    mask = np.array([[1] * 5, [1, 1, 1, 0, 0]], np.int32)
    tables, norm = (floats(30, 24), floats(9, 24), floats(2, 24)), floats(2, 24, seed=1)
    for operands in [
        (words, segments, *tables, *norm, mask),
        (words, None, *tables[:2], None, *norm, None, codes(9, 1, 5)),
    ]:
        microsoft("EmbedLayerNormalization", *operands, results=3).matches_onnxruntime()
    coded = [integers(np.uint8, *table.shape) for table in [*tables, *norm]]
    operands = words, segments, *coded, mask, *scales(5), *integers(np.uint8, 5)
    microsoft("QEmbedLayerNormalization", *operands, results=2, epsilon=1e-5).matches_onnxruntime()


@pytest.mark.parametrize("flags", range(16))
def test_fused_matmul(flags):
    names = ["transA", "transB", "transBatchA", "transBatchB"]
    settings = {name: flags >> i & 1 for i, name in enumerate(names)}
    microsoft("FusedMatMul", *floats(2, 3, 3, 3, 3), alpha=0.5, **settings).matches_onnxruntime()


@pytest.mark.parametrize(
    ("activation", "settings"),
    [
        ("Relu", []),
        ("Tanh", []),
        ("Sigmoid", []),
        ("LeakyRelu", [0.1]),
        ("HardSigmoid", [0.3, 0.4]),
    ],
)
def test_layers_with_activations(activation, settings):
    named = dict(zip(["activation_alpha", "activation_beta"], settings, strict=False))
    operands = floats(3, 7), floats(5, 7), floats(5)
    microsoft(
        "FusedGemm", *operands, transB=1, activation=activation, **named
    ).matches_onnxruntime()
    listed = {"activation_params": settings} if settings else {}
    operands = floats(1, 3, 6, 6), floats(4, 3, 3, 3), floats(4), floats(1, 4, 4, 4)
    microsoft("FusedConv", *operands, activation=activation, **listed).matches_onnxruntime()


@pytest.mark.parametrize("columns", [(), (7,)])
def test_integer_products(columns):
    b, zeros = integers(np.uint8, 24, 7), integers(np.uint8, *columns)
    microsoft(
        "DynamicQuantizeMatMul", X, b, scales(*columns), zeros, floats(7)
    ).matches_onnxruntime()
    operands = integers(np.uint8, 2, 5, 24), b, scales(), scales(*columns), np.uint8(99), zeros
    microsoft("MatMulIntegerToFloat", *operands, floats(7)).matches_onnxruntime()


@pytest.mark.parametrize("columns", [(), (20,)])
def test_quantized_lstm(columns):
    x, bias = floats(4, 3, 6), floats(2, 40)
    w, r = integers(np.int8, 2, 6, 20), integers(np.int8, 2, 5, 20)
    scale = scales(2, *columns) / 5
    coding = scale, np.zeros_like(scale, np.int8)
    settings = {"hidden_size": 5, "direction": "bidirectional", "results": 3}
    step = microsoft("DynamicQuantizeLSTM", x, w, r, bias, *[None] * 4, *coding * 2, **settings)
    plain = [(each * scale.reshape(2, 1, -1)).swapaxes(1, 2) for each in (w, r)]
    step.gives(*Step("LSTM", x, *plain, bias, **settings).run("reference").values())


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int16])
def test_linear_quantization(dtype):
    for shape, settings in [((), {}), ((5,), {"axis": 1})]:
        coding = scales(*shape), integers(dtype, *shape)
        microsoft("QuantizeLinear", X, *coding, **settings).matches_onnxruntime()
        coded = integers(dtype, *X.shape)
        microsoft("DequantizeLinear", coded, *coding, **settings).matches_onnxruntime()


@pytest.mark.parametrize("channels_last", [0, 1])
def test_quantized_images(channels_last):
    x = integers(np.uint8, 2, 5, 7, 5), np.float32(0.02), np.uint8(120)
    result, layout = (np.float32(0.0173), np.uint8(100)), {"channels_last": channels_last}
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "auto_pad": "SAME_UPPER"}
    microsoft("QLinearAveragePool", *x, *result, **window, **layout).matches_onnxruntime()
    microsoft("QLinearGlobalAveragePool", *x, *result, **layout).matches_onnxruntime()
    weights = integers(np.uint8, 4, 5, 3, 2), scales(4) / 20, np.uint8(128)
    bias = codes(999, 4)
    microsoft("QLinearConv", *x, *weights, *result, bias, **window, **layout).matches_onnxruntime()


def test_quantized_mean():
    x = integers(np.uint8, 3, 5)
    coding = np.float32(0.5), np.uint8(7)
    step = microsoft("QLinearReduceMean", x, *coding, *coding, axes=[1], keepdims=0)
    step.gives(x.mean(1).round().astype(np.uint8))


def n_bits(a, bits=4, block=32, zeros=None, owners=None, **settings):
    depth, columns = a.shape[-1], 70
    blocks = math.ceil(depth / block)
    points = {
        None: None,
        "packed": integers(np.uint8, columns, math.ceil(blocks * bits / 8)),
        "floats": (floats(columns, blocks) + 2 ** (bits - 1)).astype(a.dtype),
    }
    weights = integers(np.uint8, columns, blocks, block * bits // 8)
    steps = (scales(columns, blocks) * 16 / 2**bits).astype(a.dtype)
    operands = a, weights, steps, points[zeros], owners, floats(columns).astype(a.dtype)
    return microsoft(
        "MatMulNBits", *operands, K=depth, N=columns, bits=bits, block_size=block, **settings
    )


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed"])
def test_matmul_n_bits(bits, zeros):
    for shape, block in [((1, 96), 32), ((2, 9, 200), 16), ((300,), 128)]:
        n_bits(floats(*shape), bits, block, zeros).matches_onnxruntime()


def test_matmul_n_bits_in_its_other_forms():
    n_bits(floats(3, 96), zeros="floats").matches_onnxruntime()
    n_bits(floats(3, 96), zeros="floats", owners=codes(3, 96)).matches_onnxruntime()
    n_bits(floats(3, 96).astype(np.float16), zeros="packed").matches_onnxruntime(tolerance=4e-3)
    n_bits(floats(3, 96), fed=3).matches_onnxruntime()


def test_rows_that_name_their_blocks_keep_packed_zero_points():
    """ONNX Runtime 1.26 drops them here, so the layer without the names is the measure."""
    plain = n_bits(floats(3, 96), zeros="packed").run("reference")["y0"]
    n_bits(floats(3, 96), zeros="packed", owners=np.arange(96, dtype=np.int32) // 32).gives(plain)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("rows", [1, 11])
def test_matmul_n_bits_rounds_its_inputs_as_onnxruntime_does(bits, rows):
    n_bits(floats(rows, 160), bits, zeros="packed", accuracy_level=4).matches_onnxruntime()


@pytest.mark.parametrize("has_zeros", [False, True])
def test_gather_block_quantized(has_zeros):
    indices = longs([3, -1], [0, 17])
    for dtype, gathered, blocked in [
        (ml_dtypes.int4, 0, 1),
        (ml_dtypes.uint4, 1, 1),
        (ml_dtypes.uint4, 1, 0),
    ]:
        blocks = [20, 40]
        blocks[blocked] = math.ceil(blocks[blocked] / 16)
        zeros = codes(16, *blocks).astype(dtype) if has_zeros else None
        operands = codes(16, 20, 40).astype(dtype), indices, scales(*blocks), zeros
        axes = {"gather_axis": gathered, "quantize_axis": blocked}
        microsoft(
            "GatherBlockQuantized", *operands, fed=0, block_size=16, **axes
        ).matches_onnxruntime()


@pytest.mark.parametrize("has_zeros", [False, True])
def test_gather_block_quantized_from_packed_bytes(has_zeros):
    indices = longs([3, -1], [0, 17])
    for bits in [4, 8]:
        zeros = integers(np.uint8, 20, 4 * bits // 8) if has_zeros else None
        operands = integers(np.uint8, 20, 8 * bits), indices, scales(20, 4), zeros
        microsoft(
            "GatherBlockQuantized", *operands, fed=0, block_size=16, bits=bits
        ).matches_onnxruntime()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (n_bits(floats(1, 96), bits=3), "3 bits"),
        (n_bits(floats(1, 96), block=24), "power of two"),
        (microsoft("FusedGemm", floats(2, 2), floats(2, 2), activation="Wave"), "Wave"),
        (microsoft("BiasGelu", X, floats(5)), "24 values"),
    ],
)
def test_refusals_name_their_cause(step, cause):
    with pytest.raises(tercel.Error, match=cause):
        step.run("native")
