"""Threads, fork, and the interpreter's exit."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_models import check_dense, dense_input, dense_layer, model_from

import tercel


@pytest.fixture
def session():
    return tercel.load(dense_layer()).prepare(threads=2)


def run_and_check(session, seed):
    x = dense_input(1 + 40 * (seed % 7), seed)
    check_dense(session.run({"x": x}), x)


def test_threads_share_a_session_and_its_clones(session):
    sessions = [session, session, session.clone()] * 40
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_and_check, sessions, range(len(sessions))))


def test_other_threads_run_during_a_run(session):
    inputs = {"x": dense_input(256)}
    go, went = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and went.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, no thread loses the GIL unless it lets go
    try:
        other.start()
        go.set()
        assert any(session.run(inputs) and went.is_set() for _ in range(10_000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_runs_its_parents_session(session):
    run_and_check(session, 6)
    for seed in (6, 5):  # a shape that is planned already, and a new one
        fork = multiprocessing.get_context("fork")
        child = fork.Process(target=run_and_check, args=(session, seed), daemon=True)
        child.start()
        child.join(timeout=60)
        assert child.exitcode == 0
    run_and_check(session, 4)


FORKING = """
import contextlib, os, sys, threading, numpy, tercel
is_forking = threading.Event()
os.register_at_fork(before=is_forking.set)

def inputs(endless):
    return {"endless": numpy.array(endless), "x": numpy.ones(1, "float32")}

def fork_and_run():
    if (child := os.fork()) == 0:
        os._exit(session.run(inputs(False))["y"].tolist() != [-1])
    print(os.waitpid(child, 0)[1])

def negate(x):
    if sys.argv[1] == "operator" and not is_forking.is_set():
        threading.Thread(target=fork_and_run).start()
        is_forking.wait()
    return -x

model = tercel.load(sys.stdin.buffer.read(), operators={"local.Negate": negate})
session = model.prepare(state={"next": "sum"})
session.run(inputs(False))
if sys.argv[1] == "loop":
    threading.Timer(0.02, fork_and_run).start()
    with contextlib.suppress(tercel.Cancelled):
        session.run(inputs(True), timeout=0.3)  # past the first look for signals
"""


@pytest.mark.parametrize("place", ["operator", "loop"])
def test_a_fork_lets_a_run_take_the_gil(place):
    model = model_from("""
      g (bool endless, float[1] x, float[1] sum) => (float[1] y, float[1] next) {
        y = local.Negate(x)
        next = Loop("", endless, sum) <body =
            b (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
                on = Identity(go)  b = Neg(a) }> }""")
    command = [sys.executable, "-c", FORKING, place]
    assert subprocess.check_output(command, input=model, timeout=60) == b"0\n"


def test_the_interpreter_exits_cleanly_under_a_running_daemon_thread():
    script = """
import sys, threading, numpy, tercel
session = tercel.load(sys.stdin.buffer.read()).prepare(threads=2)
inputs = {"x": numpy.ones((8, 200), "float32")}
started = threading.Event()
def serve():
    while True:
        session.run(inputs)
        started.set()
threading.Thread(target=serve, daemon=True).start()
started.wait()
"""
    command = [sys.executable, "-c", script]
    result = subprocess.run(
        command, input=dense_layer(), capture_output=True, timeout=60, check=False
    )
    assert (result.returncode, result.stderr) == (0, b"")
