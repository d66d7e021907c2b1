"""What the wasi-nn host answers, through the helper for `wasmtime.Linker`."""

import ml_dtypes
import numpy as np
import pytest
import wasmtime
from onnx import helper
from openvino_models import files_of, ops, ov
from small_models import declare, model_bytes, model_from, refusal
from wasi_guest import (
    AUTO,
    BUSY,
    ENGINE,
    GPU,
    INVALID_ARGUMENT,
    INVALID_ENCODING,
    MEMORY_BYTES,
    MISSING_MEMORY,
    NOT_FOUND,
    PARAMETER_COUNTS,
    RESULT,
    RUNTIME_ERROR,
    SUCCESS,
    TFLITE,
    TOO_LARGE,
    TPU,
    TYPES,
    UNSUPPORTED_OPERATION,
    Guest,
    forwarding_module,
)

import tercel
from tercel import wasi_nn

NEGATION = model_from("g (float[n, 2] x) => (float[n, 2] y) { y = Neg(x) }")
ROW = np.float32([[1, 2]])


def echo(dtype, shape=None):
    node = helper.make_node("Identity", ["x"], ["y"])
    return model_bytes([node], [declare("x", dtype, shape)], [declare("y", dtype, shape)])


def started(model, **options):
    guest = Guest(**options)
    return guest, guest.context_of(model)


def test_indices_follow_the_model_and_shapes_may_change():
    guest, context = started(
        model_from("g (float[n] b, float[n] a) => (float[n] z, y) { z = Sub(b, a) y = Shape(a) }")
    )
    for size in 1, 5, 0, 5:
        assert guest.set_input(context, np.ones(size, np.float32), index=1) == SUCCESS
        assert guest.set_input(context, np.arange(size, dtype=np.float32)) == SUCCESS
        assert guest.output(context) == list(range(-1, size - 1))
        assert guest.output(context, "int64", index=1) == [size]


def test_a_models_variables_stay_in_each_context():
    step = ops.parameter([1], np.float32)
    total = ops.add(ops.read_value(ops.constant(np.float32([0])), "total"), step)
    counter = ov.Model([ops.result(total)], [ops.assign(total, "total")], [step])
    guest = Guest()
    assert guest.load(*files_of(counter)) == SUCCESS
    graph = guest.result
    for _ in range(2):
        guest.init_execution_context(graph)
        context = guest.result
        guest.set_input(context, np.float32([2]))
        assert [guest.output(context) for _ in range(3)] == [[2], [4], [6]]


def test_the_host_copies_what_it_keeps():
    guest, context = started(NEGATION)
    guest.set_input(context, ROW)
    guest.exports["memory"].write(guest.store, bytes(guest.free), 0)
    assert guest.output(context) == [-1, -2]


@pytest.mark.parametrize(
    ("dtype", "number"), [*zip(TYPES, range(6), strict=True), ("uint8", 2), ("int32", 3)]
)
@pytest.mark.parametrize("values", [[1, 2, 200], []])
def test_both_numberings_of_types(dtype, number, values):
    guest, context = started(echo(dtype))
    assert guest.set_input(context, np.array(values, dtype), type_number=number) == SUCCESS
    assert guest.output(context, dtype) == values


@pytest.mark.parametrize(
    ("dtype", "given", "good", "bad"),
    [
        ("bool", "uint8", [0, 1], 2),
        ("int8", "int32", [-128, 127], 128),
        ("int16", "int32", [-300], -40000),
        ("uint16", "int32", [65535], -1),
        ("uint32", "int64", [2**32 - 1], 2**32),
        ("uint64", "int64", [2**62], -1),
        (ml_dtypes.bfloat16, "float32", [1.5, -256], None),
    ],
)
def test_a_type_without_a_number_is_given_by_value(dtype, given, good, bad):
    guest, context = started(echo(dtype))
    assert guest.set_input(context, np.array(good, given)) == SUCCESS
    if bad is not None:
        assert guest.set_input(context, np.array([bad], given)) == INVALID_ARGUMENT
    assert guest.set_input(context, np.float64([1])) == INVALID_ARGUMENT
    assert f"give its values as {given}" in guest.log[-1]
    assert guest.output(context, dtype) == good


@pytest.mark.parametrize("shape", [[], [1]])
def test_a_scalar(shape):
    guest, context = started(model_from("g (float x) => (float y) { y = Neg(x) }"))
    assert guest.set_input(context, np.float32(3), shape=shape) == SUCCESS
    assert guest.output(context) == [-3]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"shape": [1, 2, 2, 3]}, "has shape [1, 2, 2, 3], but the model takes [1, 3, 2, 2]"),
        ({"shape": [12]}, "has shape [12]"),
        ({"shape": [1, 3, 2, 3]}, "takes 72 bytes, but 48 were given"),
        ({"shape": [1] * 13}, "13 axes"),
        ({"shape": [2**16, 2**16, 12]}, "no guest can hold"),
        ({"shape": [0, *[2**32 - 1] * 3]}, "no guest can hold"),
        ({"type_number": 4}, "has type int32"),
        ({"type_number": 6}, "no tensor type 6"),
        ({"index": 1}, "no input 1"),
        ({"index": 2**32 - 1}, "no input 4294967295"),
    ],
)
def test_a_tensor_that_does_not_fit_changes_nothing(change, reason):
    guest, context = started(echo("float32", [1, 3, 2, 2]))
    image = np.ones((1, 3, 2, 2), np.float32)
    assert guest.set_input(context, image) == SUCCESS
    assert guest.set_input(context, 2 * image, **change) == INVALID_ARGUMENT
    assert reason in guest.log[-1]
    assert guest.output(context) == [1] * 12


@pytest.mark.parametrize("wild", [MEMORY_BYTES - 3, MEMORY_BYTES + 1, 2**31, 2**32 - 2])
def test_each_pointer_and_length_is_checked(wild):
    guest, context = started(NEGATION, models={"name": NEGATION}, max_graphs=2)
    guest.set_input(context, ROW)
    guest.compute(context)

    def words(*values):
        return guest.put(np.uint32(values).tobytes())[0]

    model, name, shape, data = guest.put(NEGATION), guest.put(b"name"), words(1, 2), words(0, 0)
    for call in [
        ("load", wild, 1, 1, 0, RESULT),
        ("load", words(*model), wild, 1, 0, RESULT),
        ("load", words(wild, model[1]), 1, 1, 0, RESULT),
        ("load", words(model[0], wild), 1, 1, 0, RESULT),
        ("load", words(*model), 1, 1, 0, wild),
        ("load_by_name", wild, 4, RESULT),
        ("load_by_name", name[0], wild, RESULT),
        ("load_by_name", *name, wild),
        ("load_by_name_with_config", *name, wild, 4, RESULT),
        ("init_execution_context", 1, wild),
        ("set_input", context, 0, wild),
        ("set_input", context, 0, words(wild, 2, 1, data, 8)),
        ("set_input", context, 0, words(shape, wild, 1, data, 8)),
        ("set_input", context, 0, words(shape, 2, 1, wild, 8)),
        ("set_input", context, 0, words(shape, 2, 1, data, wild)),
        ("get_output", context, 0, wild, 8, RESULT),
        ("get_output", context, 0, data, wild, RESULT),
        ("get_output", context, 0, data, 8, wild),
    ]:
        assert guest.call(*call) == INVALID_ARGUMENT, call
    assert guest.read(data, 8) == bytes(8)
    assert guest.load(NEGATION) == SUCCESS  # no failure has taken the second graph


def test_handles_are_never_reused_or_mistaken():
    guest = Guest()
    guest.load(NEGATION)
    graph = guest.result
    guest.init_execution_context(graph)
    context = guest.result
    assert guest.compute(graph) == guest.compute(0) == INVALID_ARGUMENT
    assert guest.init_execution_context(context) == INVALID_ARGUMENT

    assert [guest.call("unload", graph) for _ in range(2)] == [SUCCESS, INVALID_ARGUMENT]
    guest.set_input(context, ROW)
    assert guest.output(context) == [-1, -2]  # it outlives its graph
    assert guest.call("finalize_execution_context", context) == SUCCESS
    guest.context_of(NEGATION)
    assert guest.init_execution_context(graph) == guest.compute(context) == INVALID_ARGUMENT


def test_encodings_and_targets():
    guest = Guest(allow_gpu=False)
    assert guest.load(NEGATION, encoding=6) == guest.load(NEGATION, target=AUTO) == SUCCESS
    for blob, encoding in (NEGATION, TFLITE), (NEGATION, 7), (NEGATION[:-9], 1), (b"GGUF", 6):
        assert guest.load(blob, encoding=encoding) == INVALID_ENCODING
    assert guest.load(b"") == INVALID_ENCODING
    for target in GPU, TPU:
        assert guest.load(NEGATION, target=target) == UNSUPPORTED_OPERATION
    assert guest.load(NEGATION, target=4) == guest.load() == INVALID_ARGUMENT
    assert guest.load(NEGATION, NEGATION) == INVALID_ARGUMENT


@pytest.mark.parametrize(
    "memory", ["", "(memory 1)", '(global (export "memory") i32 (i32.const 0))']
)
def test_missing_memory(memory):
    guest = Guest(module=forwarding_module(memory))
    for name, count in PARAMETER_COUNTS.items():
        assert guest.call(name, *[0] * count) == MISSING_MEMORY


def test_shared_memory():
    module = forwarding_module('(memory (export "memory") 1 1 shared) (data (i32.const 65535) "m")')
    guest = Guest(module=module, models={"m": NEGATION})
    assert guest.call("load_by_name", 65535, 1, RESULT) == SUCCESS
    assert guest.call("load_by_name", 65535, 2, RESULT) == INVALID_ARGUMENT


def test_a_call_inside_another_is_busy():
    answers = []

    def reenter(x):
        answers.append(guest.call("finalize_execution_context", context))
        return -x

    model = model_from("g (float[1, 2] x) => (float[1, 2] y) { y = ai.onnx.ml.Reenter(x) }")
    guest = Guest(models={"m": tercel.load(model, operators={"ai.onnx.ml.Reenter": reenter})})
    context = guest.context_of(name=b"m")
    guest.set_input(context, ROW)
    assert guest.output(context) == [-1, -2]
    assert answers == [BUSY]


def test_runtime_errors():
    guest, context = started(model_from("g (float[2] x, int64 i) => (y) { y = Gather(x, i) }"))
    guest.set_input(context, ROW[0])
    assert guest.get_output(context) == guest.compute(context) == RUNTIME_ERROR
    assert 'input "i" is missing' in guest.log[-1]
    guest.set_input(context, np.int64(1), index=1)
    assert guest.output(context) == [2]
    guest.set_input(context, np.int64(2), index=1)
    assert guest.compute(context) == RUNTIME_ERROR
    assert guest.get_output(context) == RUNTIME_ERROR  # and not what the run before gave
    assert guest.get_output(context, index=1) == INVALID_ARGUMENT


@pytest.mark.parametrize(
    "graph",
    [
        "g (float x) => (float y) { y = ai.onnx.ml.Unheard(x) }",
        "g (string x) => (string y) { y = Identity(x) }",
        "g (seq(float) x) => (int64 y) { y = SequenceLength(x) }",
        "g (float x) => (seq(float) y) { y = SequenceConstruct(x) }",
    ],
)
def test_unsupported_models(graph):
    assert Guest().load(model_from(graph)) == UNSUPPORTED_OPERATION


def test_strings_do_not_leave_the_host():
    guest, context = started(
        model_from("g (float[1, 2] x) => (y, z) { y = Cast<to = 8>(x) z = Neg(x) }")
    )
    guest.set_input(context, ROW)
    assert guest.output(context, index=1) == [-1, -2]
    assert guest.get_output(context) == UNSUPPORTED_OPERATION


def test_a_short_buffer_gets_the_size_and_no_data():
    guest, context = started(NEGATION)
    guest.set_input(context, ROW)
    guest.compute(context)
    for capacity in 0, 7:
        assert guest.get_output(context, capacity=capacity) == TOO_LARGE
        assert (guest.result, guest.read(guest.free, 8)) == (8, bytes(8))
    assert (guest.get_output(context, capacity=8), guest.result) == (SUCCESS, 8)


def test_names(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(NEGATION)
    guest = Guest(models={"é": path, "loaded": tercel.load(path)})
    assert guest.load_by_name("é".encode()) == guest.load_by_name(b"loaded") == SUCCESS
    for name in b"", b"load", b"loaded\0", b"\xff", bytes(path), b"x" * 5000:
        assert guest.load_by_name(name) == NOT_FOUND


def test_the_default_log_and_bad_options(caplog):
    linker = wasmtime.Linker(ENGINE)
    wasi_nn.add_to_linker(linker)
    Guest(linker).compute(5)
    assert caplog.messages == ["compute: invalid_argument: there is no context 5"]
    with refusal("bad_input", "cannot define load"):
        wasi_nn.add_to_linker(linker)
    with refusal("bad_input", "max_bytes"):
        Guest(max_bytes=-1)
