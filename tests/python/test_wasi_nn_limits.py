"""What a wasi-nn guest cannot make its host do."""

import io
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from small_models import declare, model_bytes, model_from
from test_pytorch import scripted
from wasi_guest import (
    INVALID_ARGUMENT,
    INVALID_ENCODING,
    RESULT,
    SUCCESS,
    TOO_LARGE,
    UNSUPPORTED_OPERATION,
    Guest,
)

import tercel

MIB = 1 << 20
NEGATION = model_from("g (float[n] x) => (float[n] y) { y = Neg(x) }")


def status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def product(weight):
    node = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
    x, y = declare("x", "float32", [len(weight)]), declare("y", "float32", None)
    return model_bytes([node], [x], [y], w=weight)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_a_models_bytes_reach_no_file(tmp_path, monkeypatch, is_absolute):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_from_string(product(np.ones((40, 40), np.float32)))
    onnx.save(model, "model.onnx", save_as_external_data=True, location="private")
    if is_absolute:
        model.graph.initializer[0].external_data[0].value = str(tmp_path / "private")
    guest = Guest(models={"m": "model.onnx"})
    assert guest.load(model.SerializeToString()) == UNSUPPORTED_OPERATION
    assert "private" in guest.log[0]

    context = guest.context_of(name=b"m")  # the host's own model may have such files
    guest.set_input(context, np.ones(40, np.float32))
    assert guest.output(context) == [40] * 40


def test_a_config_chooses_nothing():
    guest = Guest(models={"m": NEGATION})
    config = guest.put(b'{"backend": "none", "threads": 0, "device": "tpu"}')
    assert guest.call("load_by_name_with_config", *guest.put(b"m"), *config, RESULT) == SUCCESS


def test_the_hosts_backend_is_only_for_its_own_models():
    guest = Guest(models={"m": NEGATION}, backend="unheard")
    assert guest.load(NEGATION) == SUCCESS
    assert guest.load_by_name(b"m") != SUCCESS
    assert "unheard" in guest.log[0]


def test_graphs_and_contexts_are_capped_until_some_are_given_back():
    guest = Guest(models={"m": NEGATION}, max_graphs=2, max_contexts=1)
    context = guest.context_of(NEGATION)
    assert guest.load_by_name(b"m") == SUCCESS
    graph = guest.result
    assert guest.load(NEGATION) == guest.load_by_name(b"m") == TOO_LARGE
    assert guest.init_execution_context(graph) == TOO_LARGE
    guest.call("finalize_execution_context", context)
    assert guest.init_execution_context(graph) == SUCCESS
    guest.call("unload", graph)
    assert guest.load(NEGATION) == SUCCESS


def test_bytes_are_capped_until_some_are_given_back():
    guest, model = Guest(max_bytes=5 * MIB), product(np.ones((512, 1024), np.float32))
    assert [guest.load(model) for _ in range(3)] == [SUCCESS, SUCCESS, TOO_LARGE]
    graph = guest.result
    context, large = guest.context_of(NEGATION), np.ones(MIB // 4, np.float32)
    assert guest.set_input(context, large) == TOO_LARGE
    guest.call("unload", graph)
    for size in range(8):  # nothing piles up as the shape changes
        assert guest.set_input(context, large[: MIB // 8 - size]) == SUCCESS
        assert guest.compute(context) == SUCCESS


def test_the_hosts_weights_take_none_of_the_bytes():
    guest = Guest(models={"m": product(np.full((1024, 1024), 0.1, np.float32))}, max_bytes=MIB)
    context = guest.context_of(name=b"m")
    guest.set_input(context, np.ones(1024, np.float32))
    assert guest.output(context) == pytest.approx([102.4] * 1024, rel=1e-4)


def deflated(archive):
    buffer = io.BytesIO()
    old = zipfile.ZipFile(io.BytesIO(archive))
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return buffer.getvalue()


def test_a_small_file_cannot_unfold_past_the_limit():
    guest = Guest(max_bytes=4 * MIB)
    assert guest.load(deflated(scripted("return x", data=bytes(8 * MIB)))) == TOO_LARGE
    # Blobs may overlap.
    blobs, _ = guest.put(np.uint32([0, 3 * MIB] * 1000).tobytes())
    assert guest.call("load", blobs, 1000, 0, 0, RESULT) == TOO_LARGE
    assert guest.call("load", blobs, 1, 0, 0, RESULT) == INVALID_ENCODING


@pytest.mark.parametrize(
    "body",
    [
        "y = Expand(x, size)",
        "wide = Expand(x, size) y = CumSum(wide, zero)",
        "wide = Expand(x, size) sums = CumSum(wide, zero) y = ReduceMax(sums)",
        "all = Range(zero, count, one) sums = CumSum(all, zero) y = ReduceMax(sums)",
        "wide = Expand(x, size) places = NonZero(wide) y = Shape(places)",
        "wide = Expand(x, size) y, places, others, counts = Unique(wide)",
        """y = Loop(count, "", x) <body = b (int64 i, bool go, float[n] s) => (bool on, t) {
             on = Identity(go) t = Concat<axis = 0>(s, s) }>""",
        "wide = Expand(x, size) parts = SplitToSequence(wide) y = SequenceLength(parts)",
        """text = Cast<to = 8>(x)
           y = Loop(count, "", text) <body = b (int64 i, bool go, string[1] s) => (bool on, t) {
             on = Identity(go) t = StringConcat(s, s) }>""",
    ],
)
def test_a_small_model_cannot_compute_past_the_limit(body):
    constants = f"int64[1] size = {{{2**28}}}, int64 count = {{{2**28}}}, int64 zero = {{0}}"
    model = model_from(f"g (float[1] x) => (y) <{constants}, int64 one = {{1}}> {{ {body} }}")
    guest = Guest(max_bytes=8 * MIB, threads=2)
    context = guest.context_of(model)
    guest.set_input(context, np.float32([1]))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status_bytes("VmHWM")
    assert guest.compute(context) == TOO_LARGE
    assert status_bytes("VmHWM") - before < 32 * MIB

    context = guest.context_of(NEGATION)
    guest.set_input(context, np.float32([1]))
    assert guest.output(context) == [-1]


def test_records_count_as_well_as_elements():
    x = declare("x", "float32", [1])
    chain = [onnx.helper.make_node("Neg", [str(i)], [str(i + 1)]) for i in range(2000)]
    ends = [declare("0", "float32", [1])], [declare("2000", "float32", [1])]
    guest = Guest(max_bytes=MIB)
    assert guest.load(model_bytes(chain, *ends)) == TOO_LARGE
    assert guest.load(model_bytes([], [x], [x] * 500)) == SUCCESS
    graph = guest.result
    answers = [guest.init_execution_context(graph) for _ in range(5)]
    assert (answers[0], answers[-1]) == (SUCCESS, TOO_LARGE)


def filled(guest, size):
    context = guest.context_of(name=b"filler")
    guest.set_input(context, np.int64([size // 4]))
    return guest.compute(context)


def test_each_store_has_its_own_handles_and_limits_and_frees_them():
    sum_to_fill = model_from(
        "g (int64[1] size) => (y) { x = Cast<to = 1>(size) y = Expand(x, size) }"
    )
    first = Guest(models={"filler": sum_to_fill}, max_bytes=100 * MIB)
    second = Guest(first.linker)
    assert [filled(first, 64 * MIB) for _ in range(2)] == [SUCCESS, TOO_LARGE]
    assert second.compute(2) == INVALID_ARGUMENT
    assert filled(second, 64 * MIB) == SUCCESS

    first.linker.close()
    before = status_bytes("VmRSS")
    first.store.close()
    assert 60 * MIB < before - status_bytes("VmRSS") < 70 * MIB
    assert second.compute(2) == SUCCESS


def test_stores_come_and_go_on_several_threads():
    linker = Guest(models={"m": NEGATION}, max_graphs=1).linker

    def negated(number):
        guest = Guest(linker)
        with guest.store:
            context = guest.context_of(name=b"m")
            guest.set_input(context, np.float32([number]))
            return guest.output(context)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(negated, range(100))) == [[-number] for number in range(100)]


def test_the_log_is_printable_and_bounded():
    guest = Guest()
    name = guest.put(b"\n\x1b[2J\xff\xe2\x80\xae" * 400)
    for _ in range(1024):
        guest.call("load_by_name", *name, RESULT)
    assert len(guest.log) == 64 + 4
    assert all(line.isprintable() and len(line) < 1200 for line in guest.log)
    assert guest.log[-1].endswith("(failure 1024; the next in this log is 2048)")


def test_a_log_that_fails_does_not_stop_the_guest(monkeypatch):
    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    assert Guest(log=tercel.load).compute(1) == INVALID_ARGUMENT
    assert [each.exc_type for each in unraisable] == [tercel.Error]
