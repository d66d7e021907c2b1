"""Pickles and copies of models, sessions and errors."""

import copy
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from openvino_models import Graph, fed, files_of, floats
from small_models import (
    BIAS,
    WEIGHT,
    check_dense,
    declare,
    dense_input,
    dense_layer,
    model_bytes,
    model_from,
    refusal,
)
from tensorflow_recording import recorded
from test_state import STATE, decoder, tokens
from test_tflite_files import with_signatures

import tercel

HERE = Path(__file__).parent
# Made by `stored_session`, with protocol 4, when the format was at version 1. Never make it again.
STORED = HERE / "data" / "session_version_1.pickle"

RUN_ELSEWHERE = """
import pickle, sys
jobs = pickle.load(sys.stdin.buffer)
results = {name: session.run(inputs) for name, (session, inputs) in jobs.items()}
pickle.dump(results, sys.stdout.buffer)
"""


def again(value, protocol=5):
    return pickle.loads(pickle.dumps(value, protocol))


def out_of_band(value):
    buffers = []
    return pickle.dumps(value, 5, buffer_callback=buffers.append), buffers


def made_up_inputs(model):
    random = np.random.default_rng(0)
    shapes = {x: [n if isinstance(n, int) else 4 for n in x.shape] for x in model.inputs}
    return {x.name: random.random(shape).astype(x.dtype) for x, shape in shapes.items()}


def write(folder, files):
    for location, data in files.items():
        (folder / location).parent.mkdir(parents=True, exist_ok=True)
        (folder / location).write_bytes(data)
    return folder


def wide_layer():
    """Large enough to stay in its file."""
    nodes = [onnx.helper.make_node("MatMul", ["x", "w"], ["y"])]
    ends = [declare("x", "float32", ["n", 600])], [declare("y", "float32", ["n", 500])]
    return model_bytes(nodes, *ends, w=floats(600, 500))


def models_in(folder):
    external = onnx.load_from_string(wide_layer())
    onnx.save(external, folder / "external.onnx", save_as_external_data=True, location="w.bin")
    graph = Graph()
    product = graph.layer(
        "MatMul", fed(2, 40), floats(40, 50), transpose_a=False, transpose_b=False
    )
    xml, weights = files_of(graph.model(product))
    write(folder, {"m.xml": xml, "m.bin": weights, "wide.onnx": wide_layer()})
    archives = shutil.copytree(HERE / "pytorch_archives", folder / "archives")
    return {
        "onnx": tercel.load(folder / "wide.onnx"),
        "external data": tercel.load(folder / "external.onnx"),
        "bytes": tercel.load(dense_layer()),
        "with_weights": tercel.load(dense_layer()).with_weights({"weight": -WEIGHT}),
        "openvino": tercel.load(folder / "m.xml"),
        "openvino from bytes": tercel.load([weights, xml]),
        "tflite": tercel.load(with_signatures(), signature="negate"),
        "pytorch": tercel.load(archives / "Convolutional_exported.pt2"),
    }


def test_every_format_runs_in_another_process_without_its_files(tmp_path):
    folder = tmp_path / "models"
    folder.mkdir()
    jobs = {name: (m.prepare(), made_up_inputs(m)) for name, m in models_in(folder).items()}
    for name in ("keras/convolutions", "module/rows"):
        case = recorded()[name]
        saved = tercel.load(write(folder / name, case.files), signature=case.signature)
        jobs[name] = saved.prepare(), case.runs[0][0]
    expected = {name: session.run(inputs) for name, (session, inputs) in jobs.items()}
    shutil.rmtree(folder)

    command = [sys.executable, "-c", RUN_ELSEWHERE]
    done = subprocess.run(command, input=pickle.dumps(jobs), stdout=subprocess.PIPE, check=True)
    np.testing.assert_equal(pickle.loads(done.stdout), expected)
    x = jobs["with_weights"][1]["x"]
    np.testing.assert_allclose(expected["with_weights"]["product"], x @ -WEIGHT, atol=1e-5)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol(protocol):
    model = again(again(tercel.load(dense_layer()), protocol), protocol)
    check_dense(model.prepare().run({"x": dense_input(3)}), dense_input(3))


def test_a_model_keeps_its_name_and_its_valid_backends():
    table = {"cpu": ["reference"]}
    model = again(tercel.load(dense_layer(), name="dense", valid_backends=table))
    assert (model.name, model.valid_backends) == ("dense", table)
    assert model.prepare().stats()["backend"] == "reference"


def address_of(buffer):
    return np.frombuffer(buffer, np.uint8).ctypes.data


def test_bytes_go_out_of_band_and_are_used_in_place():
    model = tercel.load(dense_layer()).with_weights({"bias": 2 * BIAS})
    data, buffers = out_of_band(model)
    assert len(data) < 500
    received = [bytes(buffer) for buffer in buffers]
    assert [len(buffer) for buffer in received] == [len(dense_layer()), BIAS.nbytes]
    addresses = [address_of(buffer) for buffer in received]

    loaded = pickle.loads(data, buffers=received)
    del received
    assert [address_of(buffer) for buffer in out_of_band(loaded)[1]] == addresses
    check_dense(loaded.prepare().run({"x": dense_input(2)}), dense_input(2), 2 * BIAS)


def read_only_array(memory):
    array = np.frombuffer(memory, np.uint8)[:]
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "view", [lambda x: x, lambda x: memoryview(x).toreadonly(), read_only_array]
)
def test_a_buffer_that_could_change_is_copied(view):
    data, (buffer,) = out_of_band(tercel.load(dense_layer()))
    memory = bytearray(buffer)
    model = pickle.loads(data, buffers=[view(memory)])
    memory[:] = bytes(len(memory))
    check_dense(model.prepare().run({"x": dense_input(2)}), dense_input(2))


def test_buffers_need_no_alignment():
    data, buffers = out_of_band(tercel.load(dense_layer()).with_weights({"weight": WEIGHT}))
    model = pickle.loads(data, buffers=[memoryview(b" " + bytes(each))[1:] for each in buffers])
    check_dense(model.prepare().run({"x": dense_input(2)}), dense_input(2))


def test_a_buffer_that_was_cut_short_is_refused():
    data, (file, bias) = out_of_band(tercel.load(dense_layer()).with_weights({"bias": BIAS}))
    with refusal("invalid_model"):
        pickle.loads(data, buffers=[bytes(file)[:-99], bias])
    with refusal("bad_input", "takes 1200 bytes, but has 1196"):
        pickle.loads(data, buffers=[file, bytes(bias)[:-4]])


def triple(x):
    return 3 * x


def test_operators_are_pickled_as_functions_are():
    file = model_from("g (float[2] x) => (float[2] y) { y = local.Triple(x) }")
    model = again(tercel.load(file, operators={"local.Triple": triple}))
    assert model.prepare().run({"x": np.float32([1, 2])})["y"].tolist() == [3, 6]
    with pytest.raises((pickle.PicklingError, AttributeError), match="lambda"):
        pickle.dumps(tercel.load(file, operators={"local.Triple": lambda x: x}))


def test_a_model_whose_file_was_overwritten_says_so(tmp_path):
    model = tercel.load(write(tmp_path, {"m.onnx": wide_layer()}))
    (tmp_path / "m.onnx").write_bytes(b"other")
    with pytest.raises(tercel.Error, match=r"cannot pickle the model: .*m\.onnx"):
        pickle.dumps(model)


def test_a_session_keeps_its_options_but_not_its_statistics():
    options = {"threads": 3, "record_times": True, "batch": 2}
    session = tercel.load(dense_layer()).prepare(**options)
    session.run({"x": dense_input(2)})
    loaded = again(session)
    stats = loaded.stats()
    assert (stats["threads"], stats["plans_made"], stats["iterations"]) == (3, 1, 0)
    assert again(session.model.prepare(backend="reference")).stats()["backend"] == "reference"
    check_dense(loaded.run({"x": dense_input(2)}), dense_input(2))
    assert loaded.stats()["iterations"] == 1


def test_an_open_count_of_threads_is_settled_where_the_session_is_loaded():
    script = """
import os, pickle, sys
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(pickle.load(sys.stdin.buffer).stats()["threads"])
"""
    data = pickle.dumps(tercel.load(dense_layer()).prepare())
    assert subprocess.check_output([sys.executable, "-c", script], input=data) == b"1\n"


@pytest.mark.parametrize("duplicate", [again, copy.copy, copy.deepcopy])
def test_a_session_goes_on_from_its_state_by_itself(duplicate):
    session = tercel.load(decoder()).prepare(state=STATE)
    assert duplicate(session).state() == {}
    session.run(tokens(5))
    other = duplicate(session)
    ours = [session.run(tokens(1, seed))["y"] for seed in range(3)]
    theirs = [other.run(tokens(1, seed))["y"] for seed in range(3)]
    np.testing.assert_allclose(theirs, ours, atol=1e-5)
    assert other.state()["past_k0"].shape[2] == 8


def test_a_model_is_its_own_copy():
    model = tercel.load(dense_layer())
    assert copy.copy(model) is model
    assert copy.deepcopy([model])[0] is model


def test_an_error_keeps_its_code():
    with pytest.raises(tercel.Error) as raised:
        tercel.load(b"no model")
    with refusal("invalid_model", str(raised.value)):
        raise again(raised.value)


def stored_session():
    file = model_from("""g (float[2] x, float[2] sum) => (float[2] y, float[2] next)
        <float[2] gain = {1, 1}> { next = Add(sum, x)  y = Mul(next, gain) }""")
    model = tercel.load(file).with_weights({"gain": np.float32([10, 100])})
    session = model.prepare(threads=1, state={"next": "sum"})
    session.run({"x": np.float32([1, 2])})
    return session


def test_a_stored_pickle_of_version_1_opens():
    for session in (pickle.loads(STORED.read_bytes()), again(stored_session())):
        assert session.run({"x": np.float32([3, 4])})["y"].tolist() == [40, 600]
        assert session.stats()["threads"] == 1


def test_a_state_that_does_not_fit_is_refused():
    load, (*contents, values) = stored_session().__reduce_ex__(4)
    for name, size, phrase in (("x", 2, 'input "x" is not state'), ("sum", 3, "has shape [3]")):
        with refusal("bad_input", phrase):
            load(*contents, values | {"state": {name: np.zeros(size, np.float32)}})


def test_a_newer_version_is_refused():
    for value in (stored_session(), stored_session().model):
        load, (version, *_) = value.__reduce_ex__(4)
        with refusal("unsupported", f"of version {version + 1}", "upgrade Tercel"):
            load(version + 1, "contents", "of", "another form")
