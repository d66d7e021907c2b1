"""Choosing a device, and sessions on OpenCL's, or on the one that TERCEL_TEST_DEVICE names."""

import os
import subprocess
import sys

import numpy as np
import pytest
from command import perceptron, printed, printed_json
from small_models import check_dense, dense_input, dense_layer, model_from, refusal
from test_state import STATE, decoder, tokens

import tercel

GPU = tercel.zeros(0, device=os.environ.get("TERCEL_TEST_DEVICE", "opencl")).device

# The loop's count and the number of positions follow from values, so this runs as segments.
ROUNDS = """g (float[N] x, int64 count) => (float[N] y, int64[1, ?] positions) {
  y = Loop(count, "", x) <body = b (int64 i, bool go, float[N] a) => (bool going, float[N] next) {
    going = Identity(go)
    next = Add(a, x) }>
  positions = NonZero(y) }"""


def on_gpu(array):
    return tercel.tensor(array, device=GPU)


def python(program, **environment):
    command = [sys.executable, "-c", "import tercel\n" + program]
    return subprocess.check_output(command, text=True, env=os.environ | environment, timeout=60)


def test_the_devices_are_listed():
    names = [device.name for device in tercel.devices()]
    assert names[0] == "cpu"
    assert GPU in names
    assert tercel.best_device().name in names
    if tercel.first_cuda_device() is None:
        assert any(reason.startswith("cuda") for reason in tercel.device_failures())
    listing = printed("devices")
    assert all(line in listing for line in [*names, *tercel.device_failures()])


def test_the_cpu_loads_no_driver():
    maps = python("(tercel.ones(3) + 1).numpy(); print(open('/proc/self/maps').read())")
    assert "libtercel" in maps
    assert "OpenCL" not in maps
    assert "libcuda" not in maps


def test_a_driver_without_devices_is_left_out_with_its_reason(tmp_path):
    found = python(
        "print(tercel.devices(), tercel.device_failures())", OCL_ICD_VENDORS=str(tmp_path)
    )
    assert "opencl:0" not in found
    assert "opencl cannot start" in found


@pytest.mark.parametrize(
    ("options", "code", "phrase"),
    [
        ({"device": "opencl:99"}, "no_device", "opencl:0"),
        ({"device": "tpu"}, "no_device", "the names are"),
        ({"device": GPU, "queues": 0}, "bad_input", "queues"),
        ({"device": GPU, "backend": "reference"}, "bad_input", "runs on the CPU"),
    ],
)
def test_what_cannot_be_had_is_refused(options, code, phrase):
    with refusal(code, phrase):
        tercel.load(dense_layer()).prepare(**options)


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("precision", ["native", "tf32", "fp16"])
def test_only_cuda_rounds_to_its_precisions(device, precision):
    session = tercel.load(dense_layer()).prepare(device, precision=precision, queues=2)
    assert session.stats()["device"] == device
    check_dense(session.run({"x": dense_input(3)}), dense_input(3))


def test_results_follow_the_inputs_to_the_device():
    model, x = tercel.load(dense_layer()), dense_input(3)
    outputs = model.prepare(GPU).run({"x": on_gpu(x)})
    assert [y.device for y in outputs.values()] == [GPU, GPU]
    check_dense(outputs, x)
    outputs = model.prepare().run({"x": on_gpu(x)})
    assert isinstance(outputs["y"], np.ndarray)
    check_dense(outputs, x)
    with refusal("bad_input", "float64"):
        model.prepare(GPU).run({"x": on_gpu(x.astype(np.float64))})


def test_a_tensor_receives_a_result_and_no_other_changes():
    session = tercel.load(dense_layer()).prepare(GPU)
    y = on_gpu(np.ones((3, 300), np.float32))
    pending, twin = y + 1, tercel.detach(y)
    for seed in range(3):
        x = dense_input(3, seed)
        outputs = session.run({"x": x}, out={"y": y})
        assert outputs["y"] is y
        check_dense(outputs, x)
    assert (pending.numpy() == 2).all()
    assert (twin.numpy() == 1).all()
    with refusal("bad_input", "[3, 300]", "[4, 300]"):
        session.run({"x": dense_input(4)}, out={"y": y})


def test_a_tensor_can_be_both_input_and_buffer():
    session = tercel.load(model_from("g (float[2, 2] x) => (float[2, 2] y) { y = Transpose(x) }"))
    x = on_gpu(np.array([[1, 2], [3, 4]], np.float32))
    session.prepare(GPU).run({"x": x}, out={"y": x})
    assert x.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("place", [np.asarray, on_gpu])
def test_segments_and_loops_run_on_the_device(place):
    session = tercel.load(model_from(ROUNDS)).prepare(GPU)
    x = np.arange(50, dtype=np.float32) % 3
    inputs = {"x": place(x), "count": place(np.int64(4))}
    outputs = session.run(inputs)
    assert {y.device for y in outputs.values()} == {inputs["x"].device}
    np.testing.assert_array_equal(outputs["y"], 5 * x)
    np.testing.assert_array_equal(outputs["positions"], np.nonzero(x))
    kernels = session.report(inputs)["kernels"]
    assert {kernel["device"] for kernel in kernels if kernel["name"] != "host"} == {GPU}


@pytest.mark.parametrize(("axis", "direction"), [(0, 0), (1, 1)])
def test_a_scan_plans_once_however_many_rounds_it_has(axis, direction):
    text = f"""g (float[30] start, float[30, 30] x) => (float[30] total) {{
      total = Scan(start, x) <num_scan_inputs = 1, scan_input_axes = [{axis}],
        scan_input_directions = [{direction}],
        body = b (float[30] a, float[30] row) => (float[30] next) {{ next = Sub(row, a) }}> }}"""
    session = tercel.load(model_from(text)).prepare(GPU)
    x, start = np.arange(900, dtype=np.float32).reshape(30, 30), np.zeros(30, np.float32)
    rows = x.T[::-1] if axis else x
    total = session.run({"start": start, "x": on_gpu(x)})["total"]
    np.testing.assert_array_equal(total, (rows[1::2] - rows[::2]).sum(0))
    assert session.stats()["plans_made"] <= 3


def test_a_value_on_the_device_can_steer():
    text = "g (float[6] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }"
    session = tercel.load(model_from(text)).prepare(GPU)
    for shape in [(2, 3), (3, 2), (2, 3)]:
        assert (
            session.run({"x": np.ones(6, np.float32), "shape": on_gpu(shape)})["y"].shape == shape
        )


def test_a_sequence_of_tensors_stays_on_the_device():
    text = "g (seq(float[2]) s, float[2] x) => (seq(float[2]) t) { t = SequenceInsert(s, x) }"
    session = tercel.load(model_from(text)).prepare(GPU)
    items = session.run({"s": [on_gpu([1.0, 2.0])], "x": np.zeros(2, np.float32)})["t"]
    assert [(item.device, item.tolist()) for item in items] == [(GPU, [1, 2]), (GPU, [0, 0])]


@pytest.mark.parametrize("fork", [False, True])
def test_a_cache_grows_as_on_the_cpu(fork):
    model = tercel.load(decoder())
    session, peer = model.prepare(GPU, state=STATE, fork=fork), model.prepare(state=STATE)
    for step, count in enumerate([3, 1, 1, 1, 1]):
        inputs = tokens(count, step)
        expected = peer.run(inputs)["y"]
        for each in (session.clone(), session):
            np.testing.assert_allclose(each.run(inputs)["y"], expected, atol=1e-4)
    for name, cache in peer.state().items():
        np.testing.assert_allclose(session.state()[name], cache, atol=1e-4)


def test_a_check_takes_a_device():
    result = tercel.check(tercel.load(dense_layer()), {"x": on_gpu(dense_input(3))}, device=GPU)
    assert result
    assert result.plan_runs == 1


def test_the_command_shows_placement_and_copies(tmp_path):
    file = tmp_path / "model.onnx"
    file.write_bytes(model_from("g (float[3, 3] x) => (float y) { y = Det(x) }"))
    kernels = printed_json("inspect", file, "--device", GPU)["plan"]["kernels"]
    cast = ("elementwise", GPU)  # to and from float64
    placed = [cast, ("download", GPU), ("host", "cpu"), ("upload", GPU), cast]
    assert [(kernel["name"], kernel["device"]) for kernel in kernels] == placed
    text = printed("inspect", file, "--device", GPU)
    assert f"2 kernels on {GPU}, 1 on cpu" in text
    assert "2 between kernels, of 80 B" in text
    timed = printed_json("bench", file, "--device", GPU, "--runs", 1, "--profile")["profile"]
    assert [(kernel["name"], kernel["device"]) for kernel in timed["kernels"]] == placed
    assert "match the reference" in printed("check", perceptron(tmp_path), "--device", GPU)
