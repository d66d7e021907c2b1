"""Which backend a session gets: a model's valid ones, the fall to the next, and the fastest."""

import sys

import numpy as np
import pytest
from command import perceptron, printed, printed_json
from command import refusal as command_refusal
from onnx import helper
from small_models import check_dense, declare, dense_input, dense_layer, model_from, refusal

import tercel


def dense(**valid_backends):
    return tercel.load(dense_layer(), name="dense", valid_backends=valid_backends)


def chosen(session):
    check_dense(session.run({"x": dense_input(2)}), dense_input(2))
    return session.stats()["backend"]


def lacked_by_tercel():
    """A model with one of ONNX Runtime's own operators."""
    node = helper.make_node("Inverse", ["x"], ["y"], domain="com.microsoft")
    values = [declare(name, "float32", [2, 2]) for name in "xy"]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "test", values[:1], values[1:])
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


@pytest.mark.parametrize(
    ("path", "name"), [("net.v2.onnx", "net.v2"), ("digits/model.onnx", "digits")]
)
def test_a_model_is_named_after_its_file_or_folder(tmp_path, monkeypatch, path, name):
    file = tmp_path / path
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(dense_layer())
    monkeypatch.chdir(file.parent)
    assert {tercel.load(source).name for source in (file, file.parent, file.name, ".")} == {name}


def test_a_model_reports_its_name_encoding_and_table():
    model = dense(cpu=["openvino", "native"])
    assert (model.name, model.encoding) == ("dense", "onnx")
    assert model.valid_backends == {"cpu": ["openvino", "native"]}
    assert tercel.load(dense_layer()).name == "model"


def test_native_is_the_default_although_others_are_installed():
    names = [backend.name for backend in tercel.backends()]
    assert (names[0], names[-1]) == ("native", "reference")
    assert {"onnxruntime", "openvino"} <= set(names)
    assert chosen(dense().prepare()) == "native"
    assert chosen(dense(gpu=["openvino"]).prepare()) == "native"


def test_the_first_valid_backend_that_is_available_is_used():
    assert chosen(dense(cpu=["onnxruntime", "native"]).prepare()) == "onnxruntime"
    assert chosen(dense(cpu=["openvino"]).prepare("auto")) == "openvino"
    session = dense(cpu=["absent", "reference", "native"]).prepare()
    assert chosen(session) == chosen(session.clone()) == "reference"
    assert "absent" in session.stats()["backend_reason"]


def test_the_most_exact_entry_counts():
    model = dense(gpu=["absent"], opencl=["native"])
    assert model.prepare("opencl:0").stats()["device"] == "opencl:0"
    with refusal("unsupported", "not valid", "opencl:0", "[absent]"):
        dense(opencl=["native"], **{"opencl:0": ["absent"]}).prepare("opencl", backend="native")


def test_a_named_backend_must_be_valid_and_available():
    model = dense(cpu=["absent", "reference"])
    with refusal("unsupported", '"native"', '"dense"', "on cpu", "[absent, reference]"):
        model.prepare(backend="native")
    with refusal("no_device", '"absent"', '"dense"', "on cpu", "[absent, reference]"):
        model.prepare(backend="absent")
    with refusal("no_device", '"dense"', "on cpu", "[]"):
        dense(cpu=[]).prepare()


def test_without_the_check_an_invalid_backend_only_warns():
    with pytest.warns(UserWarning, match=r'"native" is not valid for model "dense" on cpu'):
        session = dense(cpu=["reference"]).prepare(backend="native", check_backend=False)
    assert chosen(session) == "native"


@pytest.mark.parametrize("device", ["tpu", "ipu", "npu"])
@pytest.mark.parametrize("backend", [None, "fastest", "native", "openvino"])
def test_a_device_that_no_backend_serves_is_refused(device, backend):
    with refusal("no_device", f'"{device}"'):
        dense().prepare(device, backend=backend)


@pytest.mark.parametrize(
    "table", [{"CPU": ["native"]}, {"auto": ["native"]}, {"cpu": ["fastest"]}, {"cpu": "native"}]
)
def test_a_slip_in_the_table_is_refused(table):
    with refusal("bad_input"):
        dense(**table)


def test_a_model_that_tercel_lacks_an_operator_for_falls_to_a_listed_plugin():
    with refusal("unsupported", "Inverse"):
        tercel.load(lacked_by_tercel())
    model = tercel.load(lacked_by_tercel(), valid_backends={"cpu": ["native", "onnxruntime"]})
    session = model.prepare()
    x = np.array([[1, 2], [3, 5]], np.float32)
    np.testing.assert_allclose(session.run({"x": x})["y"], np.linalg.inv(x), rtol=1e-5)
    assert session.stats()["backend"] == "onnxruntime"
    assert "Inverse" in session.stats()["backend_reason"]
    assert tercel._native._obstacle_to_batching(model, [(2, 2)]) == "only a plug-in can read it"
    for use in (
        lambda: model.prepare(backend="native"),
        lambda: model.prepare(backend="fastest"),
        lambda: model({"x": x}),
        lambda: tercel.check(model),
    ):
        with refusal("unsupported", "Inverse"):
            use()


def test_a_plugin_never_runs_the_files_of_a_model_that_has_changed_since():
    model = dense(cpu=["onnxruntime", "native"])
    zeroed = model.with_weights({"weight": np.zeros((200, 300), np.float32)})
    session = zeroed.prepare()
    assert not session.run({"x": dense_input(1)})["product"].any()
    assert "weights were replaced" in session.stats()["backend_reason"]

    text = "g (float[2] x, float[2] sum) => (float[2] next) { next = Add(x, sum) }"
    with refusal("unsupported", "state"):
        tercel.load(model_from(text)).prepare(backend="onnxruntime", state={"next": "sum"})


def test_the_callers_own_mistake_is_not_passed_over():
    with refusal("bad_input", "threads"):
        dense(cpu=["onnxruntime", "native"]).prepare(threads=0)
    with refusal("bad_input", "CACHE_DIR"):
        dense().prepare(backend_options={"CACHE_DIR": "cache"})


def test_an_option_for_a_misspelled_plugin_warns():
    options = {"openvino.NUM_STREAMS": "1", "openvimo.CACHE_DIR": "cache"}
    with pytest.warns(UserWarning, match=r'"openvimo.CACHE_DIR" has no effect.*openvino') as seen:
        dense().prepare(backend_options=options)
    assert len(seen) == 1


def test_fastest_times_every_candidate_and_keeps_the_first_that_it_reports():
    session = dense().prepare(backend="fastest", batch=4, record_times=True)
    assert session.stats()["iterations"] == 0
    _, *timings = session.stats()["backend_reason"].split("; ")
    times = {name: float(time) for name, _, time, _ in map(str.split, timings)}
    assert set(times) == {"native", "onnxruntime", "openvino"}
    assert times[chosen(session)] == min(times.values())


def test_fastest_leaves_out_a_backend_that_disagrees_with_the_reference():
    # In OpenVINO, integers of 64 bits are computed in 32.
    text = """g (int64[4] x) => (int64[4] y) {
        large = Constant<value_int = 1099511627776>()  y = Add(x, large) }"""
    model = tercel.load(model_from(text), valid_backends={"cpu": ["openvino", "reference"]})
    stats = model.prepare(backend="fastest").stats()
    assert stats["backend"] == "reference"
    assert "openvino disagrees" in stats["backend_reason"]
    with refusal("unsupported", "openvino disagrees"):
        tercel.load(model_from(text), valid_backends={"cpu": ["openvino"]}).prepare(
            backend="fastest"
        )


def test_the_command_compares_all_backends(tmp_path, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    model = perceptron(tmp_path)
    rows = printed_json("bench", model, "--compare", "--runs", 3, "--warmup", 0)["backends"]
    assert [row["backend"] for row in rows] == ["native", "onnxruntime", "openvino", "reference"]
    assert all(row["runs"] == 3 and row["largest_error"] < 1e-5 for row in rows[:-1])

    table = printed("bench", model, "--compare", "--runs=1", "--valid-backends", "cpu=openvino")
    timed, left_out = table.split("Did not run")
    assert "openvino" in timed
    assert '"native" is not valid' in left_out


def test_the_command_takes_a_table(tmp_path):
    flags = ["bench", perceptron(tmp_path), "--runs=1", "--valid-backends", "cpu=absent,reference"]
    assert printed_json(*flags)["backend"] == "reference"
    assert "[absent, reference]" in command_refusal(*flags, "--backend", "native")
    assert "no = in it" in command_refusal(*flags, "--backend-option", "openvino.x")
