"""The types of 8 bits or fewer, strings as elements, bit casts, and very large files."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from operator_checks import BACKENDS, expect, floats, integers, longs, node
from single_nodes import Node, assert_same, strings
from small_models import declare, refusal

import tercel

FLOAT8 = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
MINUTE_FLOATS = [*FLOAT8, ml_dtypes.float4_e2m1fn]
MINUTE_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
POWERS = ml_dtypes.float8_e8m0fnu
MINUTE = [*MINUTE_FLOATS, POWERS, *MINUTE_INTEGERS]


def code_of(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def every_value(dtype):
    limits = ml_dtypes.iinfo(dtype) if dtype in MINUTE_INTEGERS else ml_dtypes.finfo(dtype)
    return np.arange(1 << limits.bits, dtype=np.uint8).view(dtype)


def samples(dtype, *shape):
    if dtype is object:
        return integers(np.int64, *shape).astype(str).astype(object)
    return np.random.default_rng(shape).choice(every_value(dtype), shape)


def model_of(nodes, inputs, initializers):
    outputs = [onnx.ValueInfoProto(name="y")]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 25)])


def weight_as_read(tensor, path):
    path.write_bytes(model_of([node("Identity", ["w"], ["y"])], [], [tensor]).SerializeToString())
    return tercel.load(path).prepare().run({})["y"]


def place_outside(tensor, location, offset=0):
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location)
    tensor.external_data.add(key="offset", value=str(offset))
    return tensor


@pytest.mark.parametrize("dtype", MINUTE)
def test_every_code_has_its_value(dtype):
    x = every_value(dtype)
    Node("Cast", x, to=TensorProto.DOUBLE).gives(x.astype(np.float64))


@pytest.mark.parametrize("dtype", MINUTE_FLOATS)
@pytest.mark.parametrize("saturate", [0, 1])
def test_every_float16_rounds_to_its_code(dtype, saturate):
    with np.errstate(invalid="ignore"):
        x = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
        x = np.concatenate([x, np.nextafter(x, np.float32(0)), floats(100) * 1e30])
        expected = numpy_helper.saturate_cast(x, dtype) if saturate else x.astype(dtype)
    for backend in BACKENDS:
        (actual,) = Node("Cast", x, to=code_of(dtype), saturate=saturate).run(backend)
        np.testing.assert_array_equal(actual.view(np.uint8), expected.view(np.uint8))


@pytest.mark.parametrize("dtype", MINUTE_INTEGERS)
def test_casts_to_and_from_minute_integers_wrap(dtype):
    x = np.arange(-300, 300)
    Node("Cast", x, to=code_of(dtype)).gives(x.astype(dtype))
    Node("Cast", x / 4, to=code_of(dtype)).gives((x / 4).astype(int).astype(dtype))
    Node("Cast", x.astype(dtype), to=TensorProto.UINT16).gives(x.astype(dtype).astype(np.uint16))


@pytest.mark.parametrize(
    ("mode", "rounded"), [("up", [2, 2, 2]), ("down", [1, 1, 1]), ("nearest", [1, 2, 2])]
)
def test_rounding_to_a_power_of_two(mode, rounded):
    x = np.array([1.125, 1.5, 1.9, 4, 2.0**-127, np.nan, 0, np.inf], np.float32)
    for saturate, extremes in [(1, [2.0**-127, 2.0**127]), (0, [np.nan, np.nan])]:
        expected = np.array([*rounded, 4, 2.0**-127, np.nan, *extremes], np.float32).astype(POWERS)
        Node("Cast", x, to=code_of(POWERS), round_mode=mode, saturate=saturate).gives(expected)


def test_casts_between_strings_and_numbers():
    x = np.array([0, -1.5, 314.15926, 1e-9, 1e20, np.inf, -np.inf, np.nan], np.float32)
    for numbers in [x, x.astype(np.float64), integers(np.int64, 5), integers(np.uint64, 5)]:
        Node("Cast", numbers, to=TensorProto.STRING).matches_onnxruntime()
    texts = strings("3.14", "+1E8", " -2", "+INF", "-inf", "NaN", "1e-5")
    Node("Cast", texts, to=TensorProto.FLOAT).matches_onnxruntime(0)
    whole = strings("9007199254740993", "100.5", "-7")
    Node("Cast", whole, to=TensorProto.INT64).gives(longs(9007199254740993, 100, -7))
    Node("Cast", strings("1e6"), to=code_of(FLOAT8[0])).gives(np.array([448], FLOAT8[0]))
    for text in ["", "one", "1 2", "+-1"]:
        Node("Cast", strings(text), to=TensorProto.FLOAT).is_refused("bad_input", "not a number")


@pytest.mark.parametrize("dtype", [*MINUTE, object])
def test_weights_in_every_storage(dtype, tmp_path):
    path = tmp_path / "model.onnx"
    w = samples(dtype, 3, 5)
    assert_same(weight_as_read(numpy_helper.from_array(w, "w"), path), w)
    if dtype is object:
        raw = TensorProto(name="w", data_type=TensorProto.STRING, dims=[1], raw_data=b"12345678")
        with refusal("invalid_model", "strings cannot be raw"):
            weight_as_read(raw, path)
        return
    tensor = numpy_helper.from_array(w, "w")
    tensor.int32_data.extend(tensor.raw_data)
    tensor.ClearField("raw_data")
    assert_same(weight_as_read(tensor, path), w)

    large = np.tile(w.ravel(), 300_001)
    tensor = numpy_helper.from_array(large, "w")
    (tmp_path / "data").write_bytes(tensor.raw_data)
    assert weight_as_read(place_outside(tensor, "data"), path).tobytes() == large.tobytes()


@pytest.mark.parametrize("offset", [(1 << 31) + 4, (1 << 32) + 4])
@pytest.mark.parametrize("size", [3, 100_000])
def test_external_data_far_into_a_file(offset, size, tmp_path):
    w = floats(size)
    with (tmp_path / "data").open("wb") as file:
        file.seek(offset)  # which leaves a hole
        file.write(w.tobytes())
    tensor = place_outside(numpy_helper.from_array(w, "w"), "data", offset)
    assert_same(weight_as_read(tensor, tmp_path / "model.onnx"), w)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e5m2, ml_dtypes.int4, POWERS, object])
def test_elements_of_any_type_move(dtype):
    x, other = samples(dtype, 20, 33), samples(dtype, 2, 33)
    rows = longs(7, 1)
    mask = floats(20, 1) > 0
    scattered = x.copy()
    scattered[rows] = other
    Node("Transpose", x).gives(x.T)
    Node("Reshape", x, longs(-1)).gives(x.ravel())
    Node("Slice", x, longs(30), longs(1), longs(1), longs(-3)).gives(x[:, 30:1:-3])
    Node("Concat", x, other, axis=0).gives(np.concatenate([x, other]))
    Node("Gather", x, rows, axis=1).gives(x[:, rows])
    Node("GatherElements", x, rows[None], axis=1).gives(x[:1, rows])
    Node("Tile", other, longs(2, 3)).gives(np.tile(other, (2, 3)))
    Node("Expand", other, longs(3, 1, 1)).gives(np.stack([other] * 3))
    Node("Where", mask, x, other[0]).gives(np.where(mask, x, other[0]))
    Node("ScatterND", x, rows[:, None], other).gives(scattered)
    Node("Compress", x, mask.ravel(), axis=0).gives(x[mask.ravel()])
    Node("Pad", other, longs(1, 0, 0, 0), mode="edge").gives(other[[0, 0, 1]])
    filled = np.concatenate([other, np.repeat(x[:1, :1], 33, 1)])
    Node("Pad", other, longs(0, 0, 1, 0), x[0, :1].reshape(())).gives(filled)


def test_strings_are_padded_with_empty_ones():
    Node("Pad", strings("a"), longs(1, 1)).gives(strings("", "a", ""))


def test_strings_that_are_folded_stay_alive():
    words = strings(*(f"a word too long to be held in place: {i}" for i in range(40)))
    nodes = [
        node("Concat", ["few", "few"], ["twice"], axis=0),
        node("Concat", ["twice", "many"], ["all"], axis=0),
        node("Gather", ["all", "i"], ["y"]),
    ]
    weights = [numpy_helper.from_array(words[:2], "few"), numpy_helper.from_array(words, "many")]
    model = model_of(nodes, [declare("i", np.int64, [None])], weights)
    for backend in BACKENDS:
        session = tercel.load(model.SerializeToString()).prepare(backend=backend)
        for count in [44, 30, 44]:
            expected = np.concatenate([words[:2], words[:2], words])[:count]
            assert_same(session.run({"i": np.arange(count)})["y"], expected)


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.uint4, object])
def test_there_is_no_arithmetic_on_them(dtype):
    x = samples(dtype, 2, 2)
    for operator, *operands in [("Add", x, x), ("Less", x, x), ("MatMul", x, x)]:
        Node(operator, *operands).is_refused("bad_input", "no arithmetic on")
    Node("ReduceMax", x).is_refused("bad_input", "max does not take")


def test_bit_casts_keep_bits():
    for source, target in [(ml_dtypes.int4, ml_dtypes.float4_e2m1fn), (FLOAT8[0], np.int8)]:
        x = every_value(source)
        Node("BitCast", x, to=code_of(target), version=26).gives(x.view(target))
    for target in [np.float16, np.float64, object]:
        Node("BitCast", floats(2), to=code_of(target), version=26).is_refused("bad_input", "bits")


@pytest.mark.parametrize("has_bias", [False, True])
def test_a_bit_cast_after_an_integer_layer_is_no_conversion(has_bias):
    a, b = integers(np.uint8, 4, 64), integers(np.uint8, 64, 32)
    bias = np.full(32, 1 << 30, np.int32)
    sums = a.astype(np.int32) @ b.astype(np.int32) + bias * has_bias
    nodes = [
        node("MatMulInteger", ["a", "b"], ["sums"]),
        node("Add", ["sums", "bias"], ["biased"]),
        node("BitCast", ["biased" if has_bias else "sums"], ["y"], to=TensorProto.FLOAT),
    ]
    expect(nodes, {"a": a}, {"y": sums.view(np.float32)}, {"b": b, "bias": bias}, 26, tolerance=0)


@pytest.mark.parametrize("dtype", [*MINUTE_FLOATS, *MINUTE_INTEGERS])
@pytest.mark.parametrize("block_size", [0, 4])
def test_linear_quantization(dtype, block_size):
    x = floats(3, 10) * 4
    shape = (3, 3) if block_size else (10,)
    scale = np.abs(floats(*shape)) + 0.01
    zero = samples(dtype, *shape) if dtype in MINUTE_INTEGERS else np.zeros(shape, dtype)
    settings = {"axis": 1, "block_size": block_size}
    Node("QuantizeLinear", x, scale, zero, **settings).matches_the_standard()
    Node("QuantizeLinear", x, scale, output_dtype=code_of(dtype), **settings).matches_the_standard()
    codes = samples(dtype, 3, 10)
    Node("DequantizeLinear", codes, scale, zero, **settings).matches_the_standard()
    (wide,) = Node("DequantizeLinear", codes, scale, zero, **settings).run()
    narrow = Node(
        "DequantizeLinear", codes, scale, zero, output_dtype=TensorProto.BFLOAT16, **settings
    )
    narrow.gives(wide.astype(ml_dtypes.bfloat16))


def test_scales_may_be_powers_of_two():
    codes, scale = samples(ml_dtypes.float4_e2m1fn, 2, 8), np.array([[0.25], [64]]).astype(POWERS)
    numbers = codes.astype(np.float32) * scale.astype(np.float32)
    settings = {"axis": 1, "block_size": 8}
    Node("DequantizeLinear", codes, scale, output_dtype=1, **settings).gives(numbers)
    Node("QuantizeLinear", numbers, scale, output_dtype=code_of(codes.dtype), **settings).gives(
        codes
    )


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.float8_e4m3fnuz])
@pytest.mark.parametrize("block_size", [0, 16])
def test_a_layer_with_minute_weights(dtype, block_size):
    x = integers(np.uint8, 5, 64)
    codes = (floats(64, 33) * 3).round().astype(int).astype(dtype)
    scale = np.abs(floats(*([4, 33] if block_size else [33]))) / 100
    dense = codes.astype(np.float32) * (scale.repeat(16, 0) if block_size else scale)
    axis = 0 if block_size else 1
    nodes = [
        node("DequantizeLinear", ["x", "step"], ["a"]),
        node("DequantizeLinear", ["codes", "scale"], ["b"], axis=axis, block_size=block_size),
        node("MatMul", ["a", "b"], ["y"]),
    ]
    weights = {"step": np.float32(1 / 256), "codes": codes, "scale": scale}
    expect(nodes, {"x": x}, {"y": x / np.float32(256) @ dense}, weights)
