"""How arrays cross between NumPy and the runtime."""

import gc
import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from onnx import TensorProto, helper
from small_models import declare, model_bytes, one_operator, refusal

import tercel

INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMPY_TYPES = [*map(np.dtype, ["bool", "float16", "float32", "float64"]), *INTEGERS]
TYPES = [*NUMPY_TYPES, np.dtype(ml_dtypes.bfloat16)]


def misaligned(x):
    moved = np.ndarray(x.shape, x.dtype, bytearray(x.nbytes + 1), offset=1)
    moved[...] = x
    return moved


def read_only(x):
    view = x.view()
    view.flags.writeable = False
    return view


LAYOUTS = [
    misaligned,
    read_only,
    np.asfortranarray,
    np.transpose,
    lambda x: x.astype(x.dtype.newbyteorder()),
    lambda x: np.atleast_1d(x)[::-1],
    lambda x: np.atleast_1d(x)[..., ::2],
    lambda x: np.broadcast_to(x, (2, *x.shape)),
]


@given(
    hnp.arrays(st.sampled_from(NUMPY_TYPES), hnp.array_shapes(min_dims=0, min_side=0, max_dims=4)),
    st.lists(st.sampled_from(LAYOUTS), max_size=3),
)
def test_any_layout_gives_the_same_values(x, layouts):
    for layout in layouts:
        x = layout(x)
    native = x.dtype.newbyteorder("=")
    y = one_operator("Transpose", native).run({"x": x})["y"]
    np.testing.assert_array_equal(y, x.T.astype(native), strict=True)
    assert y.flags.c_contiguous
    assert y.flags.writeable
    assert not np.shares_memory(x, y)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_each_type_is_read_and_written(dtype):
    values = np.array([0, 1, 5, 9, 100, 3], np.float32)
    to = helper.np_dtype_to_tensor_dtype(dtype)
    narrowing = one_operator("Cast", "float32", dtype, to=to)
    assert narrowing.model.outputs[0].dtype == dtype
    y = narrowing.run({"x": values})["y"]
    np.testing.assert_array_equal(y, values.astype(dtype), strict=True)

    widening = one_operator("Cast", dtype, "float32", to=TensorProto.FLOAT)
    for x in (y, y[::2], y[1]):
        np.testing.assert_array_equal(widening.run({"x": x})["y"], np.float32(x), strict=True)


@pytest.mark.parametrize(("c_type", "dtype"), [(np.longlong, "int64"), (np.ulonglong, "uint64")])
def test_long_long_is_a_64_bit_integer(c_type, dtype):
    assert one_operator("Identity", dtype).run({"x": np.array([7], c_type)})["y"].tolist() == [7]


def test_no_type_is_converted():
    for declared, dtype in itertools.permutations(TYPES, 2):
        with refusal("bad_input", f'"x" has type {dtype}', f"takes {declared}"):
            one_operator("Identity", declared).run({"x": np.zeros(2, dtype)})


@pytest.mark.parametrize("declared", ["float32", ml_dtypes.bfloat16])
@pytest.mark.parametrize("dtype", ["complex64", "O", "U1", "V2", "M8[s]", "f4,", ml_dtypes.int4])
def test_a_type_that_tercel_lacks_is_named(declared, dtype):
    with refusal("bad_input", f"has type {np.dtype(dtype)}"):
        one_operator("Identity", declared).run({"x": np.zeros(2, dtype)})


@pytest.mark.parametrize("value", [[1.0], 1.0, None, "1", b"1234"])
def test_what_is_not_an_array_is_refused(value):
    with refusal("bad_input", 'input "x" must be a NumPy array of float32'):
        one_operator("Relu", "float32").run({"x": value})


def test_any_byte_but_zero_is_true():
    raw = np.array([0, 1, 2, 128, 255], np.uint8)
    session = one_operator("Cast", "bool", "int32", to=TensorProto.INT32)
    assert session.run({"x": raw.view(bool)})["y"].tolist() == [0, 1, 1, 1, 1]
    assert session.run({"x": raw.view(bool)[::2]})["y"].tolist() == [0, 1, 1]
    assert raw.tolist() == [0, 1, 2, 128, 255]


def test_too_many_axes_are_refused():
    with refusal("unsupported", "12"):
        one_operator("Relu", "float32").run({"x": np.zeros((1,) * 13, np.float32)})


def test_a_copy_that_no_memory_could_hold_is_refused():
    with refusal("out_of_memory"):
        one_operator("Relu", "float32").run({"x": np.broadcast_to(np.float32(1), (2**46,))})


def test_the_caller_owns_each_output():
    nodes = [
        helper.make_node("Identity", ["x"], ["input"]),
        helper.make_node("Identity", ["weight"], ["constant"]),
        helper.make_node("Neg", ["x"], ["negative"]),
        helper.make_node("Neg", ["x"], ["twin"]),
    ]
    outputs = [declare(node.output[0], "float32", [2]) for node in nodes]
    source = model_bytes(nodes, [declare("x", "float32", [2])], outputs, weight=np.float32([5, 6]))
    session = tercel.load(source).prepare()
    x = np.float32([1, 2])
    first, second = session.run({"x": x}), session.run({"x": x})
    for a, b in itertools.combinations([x, *first.values(), *second.values()], 2):
        assert not np.shares_memory(a, b)

    for array in first.values():
        array.fill(0)
    third = session.run({"x": x})
    del session
    gc.collect()
    assert [array.tolist() for array in third.values()] == [[1, 2], [5, 6], [-1, -2], [-1, -2]]
