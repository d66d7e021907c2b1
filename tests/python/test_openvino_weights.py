"""Compressed weights and quantized layers in OpenVINO IR: their results, and their kernels."""

import numpy as np
import pytest
from openvino_models import (
    Fed,
    Graph,
    assert_matches,
    fed,
    files_of,
    floats,
    kernels_of,
    on_reference,
    ops,
    ov,
    random,
    whole,
)

import tercel

BITS = {"u2": 2, "u4": 4, "i4": 4, "nf4": 4, "f4e2m1": 4}
WINDOW = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}


def codes(kind, *shape):
    """A constant of random bits, but for those that are NaN or infinite in eight-bit floats."""
    tensor = ov.Tensor(getattr(ov.Type, kind), list(shape))
    bits = random.integers(0, 256, -(-np.prod(shape) * BITS.get(kind, 8) // 8), np.uint8)
    tensor.data.reshape(-1).view(np.uint8)[:] = bits & 0xBF if kind.startswith("f8") else bits
    return ov.op.Constant(tensor)


def compressed(kind, features, depth, group=None, transposed=True):
    """As NNCF writes weights. The scales are powers of two, so that f16 rounds nothing."""

    def shape(*along_depth):
        return (features, *along_depth) if transposed else (*along_depth, features)

    groups = (depth // group,) if group else ()
    weights = ops.convert(codes(kind, *shape(*groups, group or depth)), "f16")
    if kind.startswith("u"):
        weights = weights - ops.convert(codes(kind, *shape(*groups, 1)), "f16")
    weights = weights * (2.0 ** random.integers(-7, -3, shape(*groups, 1))).astype(np.float16)
    return ops.convert(ops.reshape(weights, list(shape(depth)), False) if group else weights, "f32")


def quantized(x, low, high, levels=256):
    limits = [np.asarray(limit, np.float32) for limit in (low, high)]
    return ops.fake_quantize(x, *limits, *limits, levels)


def int8_weights(*shape):
    scales = floats(shape[0], *[1] * (len(shape) - 1), low=0.001, high=0.003)
    return ops.convert(codes("i8", *shape), "f32") * scales


def check(graph, y, compress=False, **options):
    session = assert_matches(files_of(graph.model(y), compress), graph.feeds, **options)
    return kernels_of(session, graph.feeds)


@pytest.mark.parametrize("kind", [*BITS, "f8e4m3", "f8e5m2", "f8e8m0"])
def test_narrow_constants_have_openvinos_values(kind):
    graph = Graph()
    check(graph, ops.multiply(ops.convert(codes(kind, 5, 13), "f32"), graph.operand(fed(13))))


def test_f16_weights_fuse_as_f32_ones_do():
    def kernels(compress):
        graph = Graph()
        y = ops.convolution(graph.operand(fed(1, 8, 6, 6)), floats(16, 8, 3, 3), **WINDOW)
        y = ops.reshape(ops.relu(y + floats(1, 16, 1, 1)), [1, 16, 36], False)
        y = ops.matmul(y, floats(20, 36), False, True) + floats(1, 1, 20)
        half, one, root = (np.full((1, 1, 1), n, np.float32) for n in (0.5, 1, 1))
        y = y * half * (ops.erf(y / root) + one)
        return check(graph, y, compress)

    assert kernels(compress=True) == kernels(compress=False)


@pytest.mark.parametrize(
    ("kind", "group"), [("u8", None), ("i8", None), ("u4", 32), ("i4", 32), ("u4", None)]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_compressed_weights_stay_narrow(kind, group, transposed):
    graph, weights = Graph(), compressed(kind, 24, 96, group, transposed)
    y = ops.matmul(graph.operand(fed(1, 3, 96)), weights, False, transposed)
    assert check(graph, y) == ["block_matmul"]


def test_weights_of_four_bits_take_about_half_of_what_those_of_eight_do():
    def packed_bytes(kind):
        graph = Graph()
        y = ops.matmul(graph.operand(fed(1, 512)), compressed(kind, 64, 512, 128), False, True)
        return tercel.load(files_of(graph.model(y))).prepare().report(graph.feeds)["constant_bytes"]

    assert packed_bytes("u4") < 0.6 * packed_bytes("u8")


@pytest.mark.parametrize(("kind", "group"), [("u8", None), ("u4", 4), ("nf4", 10)])
def test_weights_of_any_other_form_are_decoded(kind, group):
    graph = Graph()
    y = ops.matmul(graph.operand(fed(3, 20)), compressed(kind, 24, 20, group), False, True)
    check(graph, y, tolerance=1e-3 if kind == "nf4" else 2e-5)  # its values are rounded to f16


def test_scales_along_the_products_are_not_taken_for_those_of_features():
    graph = Graph()
    y = ops.matmul(graph.operand(fed(3, 32)), compressed("u8", 32, 32), False, False)
    check(graph, y, run=on_reference)


@pytest.mark.parametrize(("kind", "group"), [("u8", None), ("i4", 8)])
def test_rows_are_taken_from_a_compressed_table(kind, group):
    graph = Graph()
    check(graph, ops.gather(compressed(kind, 20, 16, group), graph.operand(whole(2, 5)), 0))


def on_a_grid(graph, *shape):
    """Steps of 1/64, and inputs far enough from their midpoints for any rounding to agree."""
    steps = random.integers(-140, 140, shape) + random.uniform(-0.4, 0.4, shape)
    return graph.operand(Fed((steps / 64).astype(np.float32)))


@pytest.mark.parametrize("limits", [(0, 255 / 64), (-2, 127 / 64), (-1, 191 / 64)])
@pytest.mark.parametrize("weights", ["converted", "fake"])
def test_a_quantized_matmul_runs_on_integers(limits, weights):
    graph, bounds = Graph(), floats(24, 1, low=1, high=2)
    fake = quantized(floats(24, 40), -bounds, bounds, 255)
    x = quantized(on_a_grid(graph, 2, 5, 40), *limits)
    y = ops.matmul(x, fake if weights == "fake" else int8_weights(24, 40), False, True)
    assert "matmul_int8" in check(graph, y + floats(1, 1, 24))


def test_weights_keep_their_scales_through_the_views_that_tflite_leaves():
    graph = Graph()
    weights = ops.convert(codes("i8", 1, 3, 3, 8), "f32") * floats(
        1, 1, 1, 8, low=0.001, high=0.003
    )
    weights = ops.transpose(ops.reshape(weights, [3, 3, 8, 1, 1], False), [2, 3, 4, 0, 1])
    y = ops.group_convolution(
        quantized(on_a_grid(graph, 1, 8, 5, 5), -2, 127 / 64), weights, **WINDOW
    )
    check(graph, y)
    kernels = tercel.load(files_of(graph.model(y))).prepare().report(graph.feeds)["kernels"]
    assert "quantized_conv" in str(kernels)


def test_a_convolution_finds_its_quantizer_ahead_of_a_pool_and_a_join():
    graph = Graph()
    a, b = (quantized(on_a_grid(graph, 1, 8, 6, 6), -2, 127 / 64) for _ in range(2))
    pooled = ops.max_pool(ops.concat([a, b], 1), kernel_shape=[3, 3], **WINDOW).output(0)
    y = ops.convolution(pooled, int8_weights(16, 16, 1, 1), **WINDOW)
    assert "conv_int8" in check(graph, y)


def test_operands_with_two_grids_are_not_taken_for_one():
    graph = Graph()
    a, b = (quantized(on_a_grid(graph, 3, 8), 0, 255 / n) for n in (64 / 3, 64))
    y = ops.matmul(ops.concat([a, b], 1), int8_weights(4, 16), False, True)
    check(graph, y)


@pytest.mark.parametrize("bound", [6, 1])
def test_a_depthwise_layer_takes_a_grid_for_each_channel(bound):
    graph = Graph()
    highs = (random.choice([1, 3], (1, 16, 1, 1)) * 255 / 192).astype(np.float32)
    steps = random.integers(-20, 300, (1, 16, 6, 6))
    x = ops.clamp(graph.operand(Fed((steps / 64).astype(np.float32))), 0, bound)
    y = ops.group_convolution(
        quantized(x, 0 * highs, highs), int8_weights(16, 1, 1, 3, 3), **WINDOW
    )
    assert check(graph, y).count("elementwise") == 1


@pytest.mark.parametrize(("kind", "low"), [("u8", 0), ("i8", -128)])
def test_what_was_onnxs_quantize_and_dequantize_runs_on_integers(kind, low):
    graph = Graph()
    limits = [np.float32(n) for n in (-100 / 64, 155 / 64, low, low + 255)]
    steps = ops.convert(ops.fake_quantize(on_a_grid(graph, 5, 40), *limits, 256), kind)
    x = graph.layer(
        "Multiply", graph.layer("Subtract", ops.convert(steps, "f32"), low + 100.0), 1 / 64
    )
    assert "matmul_int8" in check(graph, ops.matmul(x, int8_weights(24, 40), False, True))
