"""Loading a model, and what it says of itself."""

import pickle

import numpy as np
import pytest
from onnx import helper
from small_models import (
    BIAS,
    WEIGHT,
    check_dense,
    declare,
    dense_input,
    dense_layer,
    model_bytes,
    one_operator,
    refusal,
)

import tercel

SOURCES = {
    "Path": lambda path: path,
    "str": str,
    "folder": lambda path: path.parent,
    "bytes": lambda path: path.read_bytes(),
    "bytearray": lambda path: bytearray(path.read_bytes()),
    "memoryview": lambda path: memoryview(path.read_bytes()),
    "strided memoryview": lambda path: memoryview(path.read_bytes()[::-1])[::-1],
    "list of a path": lambda path: [path],
    "list of bytes": lambda path: [path.read_bytes()],
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_each_kind_of_source_loads(source, tmp_path):
    path = tmp_path / "modèle \udcff.onnx"  # the last byte of the stem is not UTF-8
    path.write_bytes(dense_layer())
    x = dense_input(2)
    check_dense(tercel.load(source(path)).prepare().run({"x": x}), x)


def test_the_bytes_may_change_after_loading():
    source = bytearray(dense_layer())
    model = tercel.load(source)
    source[:] = bytes(len(source))
    source.clear()
    x = dense_input(1)
    check_dense(model.prepare().run({"x": x}), x)


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        (None, "not None"),
        (3, "not int"),
        (np.zeros(3), "not numpy.ndarray"),
        ([], "0 entries"),
        (["a.onnx", "b.onnx"], "cannot read"),
        ([["a.onnx"]], "not list"),
        ("a\0b", "null"),
    ],
)
def test_what_cannot_be_a_source_is_refused(source, phrase):
    with refusal("bad_input", phrase):
        tercel.load(source)


@pytest.mark.parametrize("source", [b"", b"not a model", dense_layer()[:1000]], ids=len)
def test_what_is_not_a_model_is_refused(source):
    with refusal("invalid_model"):
        tercel.load(source)


@pytest.mark.parametrize(
    ("kind", "maker"),
    [(tercel.Model, "load"), (tercel.Session, "prepare"), (tercel.Tensor, "tensor")],
)
def test_a_class_without_a_constructor_names_its_maker(kind, maker):
    with pytest.raises(TypeError, match=rf"comes from tercel.*\.{maker}\("):
        kind("model.onnx", threads=1)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(tercel.Error, match=r"absent \\xff\.onnx"):
        tercel.load(tmp_path / "absent \udcff.onnx")


def test_an_error_keeps_its_code_between_processes():
    nodes = [helper.make_node("Foo", ["x"], ["t"]), helper.make_node("Bar", ["t"], ["y"])]
    source = model_bytes(nodes, [declare("x", "float32", [1])], [declare("y", "float32", [1])])
    with pytest.raises(tercel.Error) as raised:
        tercel.load(source)
    with refusal("unsupported", "Foo", "Bar"):
        raise pickle.loads(pickle.dumps(raised.value))


def test_inputs_and_outputs_are_as_declared():
    def described(values):
        return [(value.name, value.dtype.name, value.shape) for value in values]

    model = tercel.load(dense_layer())
    assert described(model.inputs) == [("x", "float32", ("batch", 200))]
    assert described(model.optional_inputs) == [("bias", "float32", (300,))]
    assert described(model.outputs) == [
        ("y", "float32", ("batch", 300)),
        ("product", "float32", (None, 300)),
    ]
    assert one_operator("Relu", "float32").model.inputs[0].shape is None


def test_the_summary_counts_operators_and_weights():
    assert tercel.load(dense_layer()).summary() == {
        "format": "ONNX, opset 17",
        "operators": {"Add": 1, "MatMul": 1, "Relu": 1},
        "weight_count": WEIGHT.size + BIAS.size,
        "weight_bytes": WEIGHT.nbytes + BIAS.nbytes,
    }


def test_a_model_describes_itself():
    model = tercel.load(dense_layer())
    assert repr(model.inputs[0]) == "<tercel.ValueInfo x: float32[batch, 200]>"
    assert repr(model) == (
        "<tercel.Model (x: float32[batch, 200]) -> "
        "(y: float32[batch, 300], product: float32[?, 300])>"
    )
    assert model.to_dot().startswith("digraph")
    assert "MatMul" in model.to_dot()


def test_an_output_declared_by_name_alone_has_no_type():
    node = helper.make_node("Neg", ["x"], ["y"])
    outputs = [helper.make_empty_tensor_value_info("y")]
    model = tercel.load(model_bytes([node], [declare("x", "int32", [2])], outputs))
    assert model.outputs[0].dtype is None
    assert "y: unknown[...]" in repr(model)
    session, inputs = model.prepare(), {"x": np.int32([1, 2])}
    assert session.run(inputs, out={"y": np.empty(2, np.int32)})["y"].tolist() == [-1, -2]
    with refusal("bad_input", "is float32[2], but the model gives int32[2]"):
        session.run(inputs, out={"y": np.empty(2, np.float32)})
