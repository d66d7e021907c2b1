"""Strings, minute types, sequences, maps and optional values, on their way in and out."""

import ml_dtypes
import numpy as np
import pytest
from small_models import dense_input, dense_layer, model_from, one_operator, refusal

import tercel

MINUTE_TYPES = [
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"),
    *("float4_e2m1fn", "int4", "uint4", "int2", "uint2"),
]


@pytest.mark.parametrize("name", MINUTE_TYPES)
def test_minute_types_are_those_of_ml_dtypes(name):
    dtype = np.dtype(getattr(ml_dtypes, name))
    session = one_operator("Transpose", dtype)
    x = np.arange(4, dtype=np.uint8).reshape(2, 2).view(dtype)
    y = session.run({"x": x})["y"]
    assert session.model.inputs[0].dtype == y.dtype == dtype
    assert y.tobytes() == x.T.tobytes()
    with refusal("bad_input", "has type uint8", name):
        session.run({"x": x.view(np.uint8)})


def test_bits_beyond_a_minute_type_are_dropped():
    x = np.array([-3, 5], np.int8).view(ml_dtypes.int4)
    y = one_operator("Identity", ml_dtypes.int4).run({"x": x})["y"]
    assert y.view(np.uint8).tolist() == [13, 5]


@pytest.mark.parametrize("dtype", [object, str, "T"])
def test_strings_come_back_as_objects(dtype):
    x = np.array([["a", "", "naïve"], ["隼", "a\0b", "long " * 20]], dtype)
    y = one_operator("Transpose", object).run({"x": x[:, ::-1]})["y"]
    assert y.dtype == object
    assert y.tolist() == x[:, ::-1].T.tolist()


def test_bytes_are_strings_too_and_survive_if_they_are_not_utf8():
    session = one_operator("Identity", object)
    y = session.run({"x": np.array([b"caf\xc3\xa9", b"\xff"])})["y"]
    assert y.tolist() == ["café", "\udcff"]
    assert session.run({"x": y})["y"].tolist() == y.tolist()
    assert session.run({"x": np.str_("one")})["y"].item() == "one"


def test_what_is_no_string_is_refused():
    session = one_operator("Identity", object)
    with refusal("bad_input", 'an element of input "x" must be a str or bytes, not None'):
        session.run({"x": np.array(["a", None])})
    with refusal("bad_input", "no form in UTF-8"):
        session.run({"x": np.array(["\ud800"], object)})
    with refusal("bad_input", "has type int64", "takes string"):
        session.run({"x": np.array([1])})
    with refusal("bad_input", "strings cannot be written in place"):
        session.run({"x": np.array(["a"])}, out={"y": np.empty(1, object)})


def echo(declared):
    return tercel.load(
        model_from(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    ).prepare()


def test_a_sequence_is_a_list_whose_arrays_are_the_callers_own():
    session, x = echo("seq(int64[N])"), [np.arange(3), np.arange(1)]
    info = session.model.inputs[0]
    assert (info.kind, info.dtype, info.shape, info.may_be_absent) == (
        "sequence",
        np.int64,
        ("N",),
        False,
    )
    y = session.run({"x": x})["y"]
    assert [each.tolist() for each in y] == [[0, 1, 2], [0]]
    assert not np.shares_memory(x[0], y[0])
    assert session.run({"x": ()}) == {"y": []}
    with refusal("bad_input", "has type float64"):
        session.run({"x": [np.zeros(1)]})
    with refusal("bad_input", 'input "x" must be a list or a tuple, not None'):
        session.run({"x": None})
    with refusal("bad_input", "out is only for"):
        session.run({"x": x}, out={"y": x})


def test_an_absent_value_is_none():
    session = echo("optional(int64[N])")
    assert session.model.outputs[0].may_be_absent
    assert session.run({"x": None}) == session.run({}) == {"y": None}
    assert session.run({"x": np.arange(2)})["y"].tolist() == [0, 1]


def test_a_map_is_a_dict():
    session = echo("map(string, int64)")
    assert (session.model.inputs[0].kind, session.model.inputs[0].key_dtype) == ("map", object)
    for x in ({"b": 2**62 + 1, "a": -1}, {}):
        assert list(session.run({"x": x})["y"].items()) == list(x.items())
    with refusal("bad_input", 'a key in input "x" must be a str or bytes, not int'):
        session.run({"x": {1: 1}})
    with refusal("bad_input", 'a value in input "x" must be an int, not float'):
        session.run({"x": {"a": 1.5}})


def test_a_sequence_of_maps_is_a_list_of_dicts():
    session, x = echo("seq(map(int64, float))"), [{1: 0.5, 2: 0.25}, {2: 3, 1: np.float32(4)}]
    assert session.model.outputs[0].kind == "sequence_of_maps"
    assert session.run({"x": x}) == {"y": x}
    assert session.run({"x": []}) == {"y": []}
    with refusal("bad_input", "must all have the same keys"):
        session.run({"x": [{1: 0.5}, {2: 0.5}]})
    with refusal("bad_input", "must be a number, not str"):
        session.run({"x": [{1: "0.5"}]})


def test_only_the_outputs_that_are_asked_for_are_given():
    session, inputs = tercel.load(dense_layer()).prepare(), {"x": dense_input(2)}
    assert list(session.run(inputs, only=["product"])) == ["product"]
    with refusal("bad_input", 'asks for "sum"', '"y", "product"'):
        session.run(inputs, only=["sum"])
