"""Preparing a model and running it."""

import json
import sys
from types import MappingProxyType

import numpy as np
import pytest
from small_models import BIAS, check_dense, dense_input, dense_layer, one_operator, refusal

import tercel

X = dense_input(3)


@pytest.fixture
def model():
    return tercel.load(dense_layer())


@pytest.fixture
def session(model):
    return model.prepare()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"device": "cpu", "threads": None, "precision": "native", "backend": None},
        {"device": tercel.devices()[0], "threads": np.int64(3)},
        {"backend": "reference"},
    ],
)
def test_a_session_runs_any_batch(model, options):
    session = model.prepare(**options)
    for batch in (1, 7, 0, 1):
        x = dense_input(batch)
        check_dense(session.run({"x": x}), x)


@pytest.mark.parametrize(
    ("options", "plans"),
    [({}, 0), ({"batch": 3}, 1), ({"shapes": {"x": X.shape}}, 1), ({"shapes": {"x": [3, 200]}}, 1)],
)
def test_shapes_given_to_prepare_are_planned_at_once(model, options, plans):
    session = model.prepare(**options)
    assert session.stats()["plans_made"] == plans
    session.run({"x": X})
    assert session.stats()["plans_made"] == 1


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"device": None}, "device must be a str, not None"),
        ({"threads": 2.0}, "threads must be an int, not float"),
        ({"threads": True}, "threads must be an int, not bool"),
        ({"threads": 0}, "threads"),
        ({"threads": 2**32 + 1}, "4294967297"),
        ({"precision": 16}, "precision must be a str"),
        ({"precision": "f8"}, "f8"),
        ({"backend": b"reference"}, "backend must be a str"),
        ({"batch": 2**64}, "batch does not fit"),
        ({"batch": -1}, "-1"),
        ({"shapes": [3, 200]}, "shapes must be a dict"),
        ({"shapes": {"x": 3}}, 'the shape of "x" must be a list'),
        ({"shapes": {"x": ["batch", 200]}}, "must be an int, not str"),
        ({"record_times": "no"}, "record_times must be a bool"),
        ({"disabled_rules": "all"}, "disabled_rules must be a list"),
    ],
)
def test_a_bad_option_is_named(model, options, phrase):
    with refusal("bad_input", phrase):
        model.prepare(**options)


def test_a_device_that_cannot_start_is_refused(model):
    with refusal("no_device", "cuda"):
        model.prepare(device="cuda:99")


def test_inputs_may_be_any_mapping(session, tmp_path):
    np.savez(tmp_path / "inputs.npz", x=X)
    with np.load(tmp_path / "inputs.npz") as archive:
        for inputs in (archive, MappingProxyType({"x": X}), {np.str_("x"): X}):
            check_dense(session.run(inputs), X)


def test_an_optional_input_holds_for_one_run(session):
    check_dense(session.run({"bias": -BIAS, "x": X}), X, -BIAS)
    check_dense(session.run({"x": X}), X)


@pytest.mark.parametrize(
    ("inputs", "phrases"),
    [
        ({}, ['"x"']),
        ({"bias": BIAS}, ['"x"']),
        ({"X": X}, ['"X"', '"x"']),
        ({"x": X, "extra": X}, ['"extra"']),
        ({0: X}, ["name must be a str, not int"]),
        ({"x": X[:, :5]}, ["[3, 5]", "[batch, 200]"]),
        ([X], ["inputs must be a dict, not list"]),
        (X, ["inputs must be a dict, not numpy.ndarray"]),
        (None, ["inputs must be a dict, not None"]),
    ],
)
@pytest.mark.parametrize("method", ["run", "report", "profile", "to_dot"])
def test_bad_inputs_are_named(session, method, inputs, phrases):
    with refusal("bad_input", *phrases):
        getattr(session, method)(inputs)


@pytest.mark.parametrize("names", [[], ["y"], ["product"], ["product", "y"]])
def test_outputs_go_into_the_callers_buffers(session, names):
    out = {name: np.full((3, 300), np.nan, np.float32) for name in names}
    outputs = session.run({"x": X}, out=out)
    check_dense(outputs, X)
    assert [name for name in out if outputs[name] is out[name]] == names


@pytest.mark.parametrize(
    ("out", "phrase"),
    [
        ({"z": np.zeros((3, 300), np.float32)}, '"y", "product"'),
        ({"y": np.zeros((3, 300))}, "has type float64, but the model gives float32"),
        ({"y": np.zeros((2, 300), np.float32)}, "[2, 300]"),
        ({"y": np.zeros((3, 300), np.float32, order="F")}, "C-contiguous"),
        ({"y": np.zeros((3, 300), ">f4")}, "byte order"),
        ({"y": np.frombuffer(bytes(3600), np.float32).reshape(3, 300)}, "writable"),
        ({"y": [0.0]}, "must be a NumPy array, or a tensor on a GPU, not list"),
        (dict.fromkeys(["y", "product"], np.zeros((3, 300), np.float32)), "overlap"),
        (np.zeros((3, 300), np.float32), "out must be a dict"),
    ],
)
def test_a_buffer_that_does_not_fit_is_refused(session, out, phrase):
    with refusal("bad_input", phrase):
        session.run({"x": X}, out=out)


@pytest.mark.parametrize("writeable", [True, False])
def test_a_borrowed_input_is_not_written_over(writeable):
    memory = np.arange(6, dtype=np.float32)
    x = memory[:4]
    x.flags.writeable = writeable
    with refusal("bad_input", "overlap"):
        one_operator("Neg", "float32").run({"x": x}, out={"y": memory[2:]})


def test_a_run_keeps_no_reference(session):
    x, y = X.copy(), np.empty((3, 300), np.float32)
    before = [sys.getrefcount(held) for held in (x, y, x.dtype)]
    for _ in range(10):
        session.run({"x": x})
        session.run({"x": x[::-1], "bias": BIAS}, out={"y": y})
    assert [sys.getrefcount(held) for held in (x, y, x.dtype)] == before


def test_a_clone_has_statistics_of_its_own(model):
    session = model.prepare(threads=2, record_times=True)
    session.run({"x": X})
    clone = session.clone()
    for _ in range(2):
        check_dense(clone.run({"x": X}), X)
    assert (session.stats()["iterations"], clone.stats()["iterations"]) == (1, 2)
    assert clone.stats()["total_time"] > 0
    assert repr(clone) == "<tercel.Session device=cpu backend=native threads=2>"


def test_times_are_recorded_only_on_request(session):
    session.run({"x": X})
    assert session.stats()["iterations"] == 0


def test_the_report_and_the_profile_list_the_same_kernels(session):
    report = session.report({"x": X})
    assert json.loads(json.dumps(report)) == report
    kernels = report["kernels"]
    assert sum(kernel["flops"] for kernel in kernels) >= 2 * 3 * 200 * 300
    assert sorted(output for kernel in kernels for output in kernel["writes_outputs"]) == [0, 1]
    assert len(session.profile({"x": X})) == len(kernels)
    assert session.to_dot({"x": X}).startswith("digraph")
