"""Threads, fork, and the interpreter's exit."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_models import check_dense, dense_input, dense_layer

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
