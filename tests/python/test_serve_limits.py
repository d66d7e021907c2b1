"""Queues, timeouts, connections and the drain."""

import http.client
import json
import signal
import socket

import numpy as np
import pytest
from serving import PATIENCE, SPINNER, Server, json_request, read_answer, wait_until, write_model

FOREVER = 2**62
ECHO = "g (float[n] x) => (float[n] y) { y = Identity(x) }"
FILLER = "g (int64[1] n) => (float[] y) { y = ConstantOfShape(n) }"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, text in {"spinner": SPINNER, "echo": ECHO, "filler": FILLER}.items():
        write_model(folder / f"{name}.onnx", text)
    return folder


def occupy(server):
    """Keeps a worker busy until the connection is closed."""
    before = server.metric("tercel_queue_seconds_count", model="spinner")
    connection = server.submit("spinner", rounds=FOREVER)
    wait_until(lambda: server.metric("tercel_queue_seconds_count", model="spinner") > before)
    return connection


def outcomes(server, model, outcome):
    return server.metric("tercel_requests_total", model=model, outcome=outcome)


def data_of(connection):
    status, answer = read_answer(connection)
    assert status == 200, answer
    return answer["outputs"][0]["data"]


def post(path, body, *headers):
    lines = [f"POST {path} HTTP/1.1", f"Content-Length: {len(body)}", *headers, "", body]
    return "\r\n".join(lines).encode()


def rest_of(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def test_a_full_queue_answers_429_and_loses_nothing(folder):
    with Server(folder, "--workers", 1, "--max-queue", 2, "--max-queue-size", 1000) as server:
        busy = occupy(server)
        waiting = [server.submit("spinner", rounds=rounds) for rounds in (3, 4)]
        server.wait_for_pending("spinner", 3)
        full = {"error": 'the queue of "spinner" is full, with 2 requests'}
        assert read_answer(server.submit("spinner", rounds=5)) == (429, full)

        x = np.ones(200, np.float32)
        other = server.submit("echo", x=x)
        server.wait_for_pending("echo", 1)
        full = {"error": "the queues hold 816 bytes of at most 1000, and the request has 800"}
        assert read_answer(server.submit("echo", x=x)) == (429, full)
        assert read_answer(server.submit("echo", x=np.tile(x, 2)))[0] == 413

        busy.close()
        assert [data_of(each) for each in (*waiting, other)] == [[3], [4], x.tolist()]
        assert data_of(server.submit("echo", x=x)) == x.tolist()
        assert outcomes(server, "spinner", "overloaded") == 1


def test_models_take_turns(folder):
    with Server(folder, "--workers", 1) as server:
        busy = occupy(server)
        next_in_line = server.submit("spinner", rounds=FOREVER)
        server.wait_for_pending("spinner", 2)
        other = server.submit("echo", x=np.ones(1, np.float32))
        server.wait_for_pending("echo", 1)
        busy.close()
        assert data_of(other) == [1]
        next_in_line.close()


def test_a_timeout_ends_a_wait_and_a_run(folder):
    with Server(folder, "--workers", 1) as server:
        late = (504, {"error": "the request's timeout of 20 ms has passed"})
        assert read_answer(server.submit("spinner", {"timeout": 20_000}, rounds=FOREVER)) == late
        busy = occupy(server)
        assert read_answer(server.submit("spinner", {"timeout": 20_000}, rounds=1)) == late
        busy.close()
        assert data_of(server.submit("spinner", {"timeout": 2**63 - 1}, rounds=2)) == [2]
    with Server(folder, "--timeout", 0.02) as server:
        for parameters in ({}, {"timeout": 10**9}):
            assert read_answer(server.submit("spinner", parameters, rounds=FOREVER)) == late


def test_a_request_whose_client_left_never_runs(folder):
    with Server(folder, "--workers", 1) as server:
        busy = occupy(server)
        left = server.submit("echo", x=np.ones(1, np.float32))
        server.wait_for_pending("echo", 1)
        left.close()
        server.wait_for_pending("echo", 0)
        assert outcomes(server, "echo", "cancelled") == 1
        assert server.metric("tercel_run_seconds_count", model="echo") == 0
        busy.close()


def test_only_a_model_of_fixed_work_skips_the_queue(folder):
    def quick_runs(model):
        return server.metric("tercel_run_seconds_bucket", model=model, le="0.00025")

    x = np.ones(1, np.float32)
    with Server(folder, "--workers", 1) as server:
        for model, inputs in [("echo", {"x": x}), ("filler", {"n": [1]})] * 5:
            # Whether the last run was quick is up to the machine, so the server's word counts.
            before = quick_runs(model)
            data_of(server.submit(model, **inputs))
            skips = model == "echo" and quick_runs(model) > before
            busy = occupy(server)
            limit = None if skips else {"timeout": 10_000}
            assert read_answer(server.submit(model, limit, **inputs))[0] == (200 if skips else 504)
            busy.close()


def test_one_connection_carries_requests_in_every_form(folder):
    body = json.dumps(json_request(rounds=7))
    path = "/v2/models/spinner/infer"
    chunks = "".join(f"{len(part):x}\r\n{part}\r\n" for part in (body[:9], body[9:], ""))
    chunked = f"POST {path} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}".encode()
    with Server(folder) as server, server.socket() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(post(path, body, "Expect: 100-continue")[: -len(body)])
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        for byte in body.encode() + chunked + post(path, body):
            connection.sendall(bytes([byte]))
        connection.sendall(post(path, body) * 3 + b"HEAD /v2?a=b HTTP/1.0\r\n\r\n")
        answers = rest_of(connection)
    assert answers.count(b"HTTP/1.1 200 OK\r\n") == 7
    assert answers.count(b'"data":[7.0]') == 6
    assert answers.endswith(b"Connection: close\r\n\r\n")


def test_slow_clients_are_dropped(folder):
    with Server(folder, "--client-timeout", 0.15) as server:
        with server.socket() as silent, server.socket() as slow, server.socket() as deaf:
            slow.sendall(post("/v2/models/echo/infer", "{}")[:-1])
            size = 8 << 20
            body = json.dumps(json_request({"binary_data_output": True}, n=[size]))
            deaf.sendall(post("/v2/models/filler/infer", body))
            assert rest_of(slow).startswith(b"HTTP/1.1 408")
            assert deaf.recv(1) == b"H"
            assert rest_of(silent) == b""
            with server.socket() as later:
                assert rest_of(later) == b""
            assert len(rest_of(deaf)) < 4 * size
        # The time that the server itself takes is not the client's.
        answer = read_answer(server.submit("spinner", {"timeout": 400_000}, rounds=FOREVER))
        assert answer[0] == 504


def test_connections_are_limited(folder):
    with Server(folder, "--max-connections", 2) as server:
        with server.socket(), server.socket():
            assert server.ask("/v2") == (429, {"error": "the server has all of its 2 connections"})
        wait_until(lambda: server.ask("/v2")[0] == 200)


def test_bodies_on_their_way_are_limited(folder):
    path = "/v2/models/echo/infer"
    body = json.dumps(json_request(x=np.ones(1, np.float32))).ljust(700 << 10)
    with Server(folder, "--max-request-size", "1MiB", "--max-queue-size", "1MiB") as server:

        def is_refused():
            with server.socket() as unfinished:
                unfinished.sendall(post(path, body)[:-1])
                assert server.ask("/v2/health/live")[0] == 200
                return server.ask(path, body)[0] == 429

        wait_until(is_refused)
        wait_until(lambda: server.ask(path, body)[0] == 200)


def test_a_drain_answers_what_was_accepted(folder):
    with Server(folder, "--workers", 1, "--max-batch", "echo=9", "--max-wait", 10**6) as server:
        busy = occupy(server)
        waiting = [server.submit("echo", x=np.float32([i])) for i in range(3)]
        server.wait_for_pending("echo", 3)
        with server.socket() as idle, server.socket() as probe:
            probe.sendall(b"GET /v2/health/ready HTTP/1.1\r\n")
            server.process.send_signal(signal.SIGTERM)
            assert rest_of(idle) == b""
            probe.sendall(b"\r\n")
            assert rest_of(probe).startswith(b"HTTP/1.1 503")
        with pytest.raises(ConnectionRefusedError):
            server.socket()
        busy.close()
        assert [data_of(each) for each in waiting] == [[0], [1], [2]]
        assert server.process.wait(PATIENCE) == 0


def test_a_drain_has_an_end(folder):
    with Server(folder, "--workers", 1, "--drain-timeout", 0.05) as server:
        connections = [occupy(server), server.submit("spinner", rounds=1)]
        server.wait_for_pending("spinner", 2)
        server.process.send_signal(signal.SIGTERM)
        for connection in connections:
            assert read_answer(connection) == (503, {"error": "the server is stopping"})
        assert server.process.wait(PATIENCE) == 0


def test_a_second_signal_ends_it_at_once(folder):
    with Server(folder) as server:
        busy = occupy(server)
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: "draining" in server.log())
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(PATIENCE) == -signal.SIGTERM
        with pytest.raises((http.client.RemoteDisconnected, ConnectionResetError)):
            read_answer(busy)
