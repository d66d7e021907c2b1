"""Weights that stay narrower in memory than the floats that they stand for."""

import math

import ml_dtypes
import numpy as np
import pytest
from operator_checks import expect, floats, node, serialize
from small_models import declare

import tercel


def report_of(nodes, inputs, weights):
    model = serialize(nodes, inputs, [declare("y", "float32", None)], weights, 21)
    return tercel.load(model).prepare().report(inputs)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(("depth", "axis"), [(96, 0), (70, 0), (70, 1)])
def test_a_product_with_weights_dequantized_in_blocks(dtype, has_zeros, depth, axis):
    limits, random = ml_dtypes.iinfo(dtype), np.random.default_rng(depth)
    blocks = math.ceil(depth / 32)
    codes = random.integers(limits.min, limits.max + 1, (depth, 21))
    zeros = random.integers(limits.min, limits.max + 1, (blocks, 21)) * has_zeros
    scales, x = floats(blocks, 21) / limits.max, floats(3, depth)
    owners = np.arange(depth) // 32
    y = x @ ((codes - zeros[owners]) * scales[owners])

    weights = {"codes": codes.astype(dtype), "scales": scales}
    weights |= {"zeros": zeros.astype(dtype)} if has_zeros else {}
    weights = {name: np.moveaxis(value, 0, axis).copy() for name, value in weights.items()}
    nodes = [
        node("DequantizeLinear", list(weights), ["w"], axis=axis, block_size=32),
        node("Gemm", ["x", "w"], ["y"], transB=axis),
    ]
    expect(nodes, {"x": x}, {"y": y.astype(np.float32)}, weights)
    assert [k["name"] for k in report_of(nodes, {"x": x}, weights)["kernels"]] == ["block_matmul"]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("is_exact", [False, True])
def test_floats_that_may_fit_16_bits_keep_all_their_bits(tmp_path, dtype, transposed, is_exact):
    w = (floats(300, 300) * np.logspace(-9, 0, 300)).astype(dtype).astype(np.float32)
    if not is_exact:
        w[-1, -1] = 1 + 2**-20
    x = np.eye(300, dtype=np.float32)
    nodes = [node("Gemm", ["x", "w"], ["y"], transB=transposed)]
    path = tmp_path / "model.onnx"
    for rows in [slice(-1, None), slice(None)]:
        inputs = {"x": x[rows]}
        path.write_bytes(serialize(nodes, inputs, [declare("y", "float32", None)], {"w": w}, 21))
        for source in [path, path.read_bytes()]:
            session = tercel.load(source).prepare()
            np.testing.assert_array_equal(
                session.run(inputs)["y"], (w.T if transposed else w)[rows]
            )
