"""Deadlines, cancellation and Ctrl-C. The model's loop has no end, so nothing here is timed."""

import contextlib
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from small_models import check_dense, dense_input, dense_layer, model_from, refusal

import tercel
from tercel import ort

COUNTING = model_from("""g (bool endless, float[1] sum) => (float[1] next) {
    next = Loop("", endless, sum) <body =
        b (int64 i, bool go, float[1] x) => (bool on, float[1] y) {
            on = Identity(go)  y = Neg(x) }> }""")
ENDLESS = {"endless": np.array(True), "sum": np.ones(1, np.float32)}


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_a_deadline_ends_an_endless_loop_and_leaves_the_state(backend):
    session = tercel.load(COUNTING).prepare(backend=backend, state={"next": "sum"})
    session.run({"endless": np.array(False), "sum": np.full(1, 7, np.float32)})
    with refusal("deadline", "deadline"):
        session.run({"endless": np.array(True)}, timeout=0.02)
    assert session.state()["sum"].tolist() == [7]
    with pytest.raises(tercel.Cancelled):
        session.bind(ENDLESS).run(timeout=0.02)


def test_another_thread_cancels_a_run():
    token = tercel.CancelToken()
    threading.Timer(0.02, token.cancel).start()
    with refusal("cancelled"):
        tercel.load(COUNTING).prepare().run(ENDLESS, cancel=token)
    assert token.cancelled


def test_a_session_is_whole_after_runs_that_stopped_anywhere():
    for timeout in np.geomspace(1e-6, 1e-2, 40):
        session = tercel.load(dense_layer()).prepare()
        inputs = {"x": dense_input(8)}
        with contextlib.suppress(tercel.Cancelled):
            check_dense(session.run(inputs, timeout=timeout), inputs["x"])
        check_dense(session.run(inputs, timeout=1e300, cancel=tercel.CancelToken()), inputs["x"])


@pytest.mark.parametrize(
    "options", [{"timeout": -1}, {"timeout": np.nan}, {"timeout": "1"}, {"cancel": True}]
)
def test_bad_options_are_refused(options):
    with refusal("bad_input", *options):
        tercel.load(dense_layer()).prepare().run({"x": dense_input(1)}, **options)


def test_terminate_stops_a_run_as_in_onnx_runtime():
    session, options = ort.InferenceSession(COUNTING), ort.RunOptions()
    threading.Timer(0.02, setattr, [options, "terminate", True]).start()
    with pytest.raises(tercel.Error, match="terminate flag"):
        session.run(None, ENDLESS, options)
    options.terminate = False
    assert session.run(None, {**ENDLESS, "endless": np.array(False)}, options)[0].tolist() == [1]


@pytest.mark.parametrize(
    "call", ["model.prepare().run(inputs)", "tercel.check(model, inputs)", "model(inputs)"]
)
def test_ctrl_c_ends_an_endless_loop(call):
    program = f"""if True:
        import os, signal, sys, threading, numpy as np, tercel
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = tercel.load(sys.stdin.buffer.read())
        inputs = {{"endless": np.array(True), "sum": np.ones(1, np.float32)}}
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        {call}"""
    result = subprocess.run(
        [sys.executable, "-c", program],
        input=COUNTING,
        capture_output=True,
        timeout=60,
        check=False,
    )
    assert result.returncode == -signal.SIGINT
    assert b"KeyboardInterrupt" in result.stderr
