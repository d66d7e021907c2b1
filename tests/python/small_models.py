"""Models for the tests of the Python interface, and a check on its refusals."""

from contextlib import contextmanager

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

import tercel

RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.standard_normal((200, 300), dtype=np.float32) / 16
BIAS = RANDOM.standard_normal(300, dtype=np.float32)


def declare(name, dtype, shape):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def model_bytes(nodes, inputs, outputs, **weights):
    initializers = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def model_from(text):
    """The bytes of a model whose graph is written in ONNX's text syntax."""
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'
    return parser.parse_model(f"{header} {text}").SerializeToString()


def one_operator(operator, dtype, result_dtype=None, **attributes):
    """A session from `x` to `y`, for any shape."""
    node = helper.make_node(operator, ["x"], ["y"], **attributes)
    inputs, outputs = [declare("x", dtype, None)], [declare("y", result_dtype or dtype, None)]
    return tercel.load(model_bytes([node], inputs, outputs)).prepare()


def dense_layer():
    """Its bias is an optional input, and its outputs are not in the order of their names."""
    nodes = [
        helper.make_node("MatMul", ["x", "weight"], ["product"]),
        helper.make_node("Add", ["product", "bias"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    inputs = [declare("x", "float32", ["batch", 200]), declare("bias", "float32", [300])]
    outputs = [declare("y", "float32", ["batch", 300]), declare("product", "float32", [None, 300])]
    return model_bytes(nodes, inputs, outputs, weight=WEIGHT, bias=BIAS)


def dense_input(batch, seed=0):
    return np.random.default_rng(seed).standard_normal((batch, 200), dtype=np.float32)


def check_dense(outputs, x, bias=BIAS):
    product = x.astype(np.float64) @ WEIGHT
    assert list(outputs) == ["y", "product"]
    np.testing.assert_allclose(outputs["product"], product, atol=1e-5)
    np.testing.assert_allclose(outputs["y"], np.maximum(product + bias, 0), atol=1e-5)


@contextmanager
def refusal(code, *phrases):
    with pytest.raises(tercel.Error) as raised:
        yield
    assert raised.value.code == code
    for phrase in phrases:
        assert phrase in str(raised.value)
