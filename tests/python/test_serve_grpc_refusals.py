"""What the gRPC server does with bad requests, at its limits, and at its end."""

import queue
import random
import threading

import grpc
import numpy as np
import pytest
from command import assert_same, start
from grpc_serving import (
    SERVICE,
    answer_of,
    channel_to,
    client_of,
    inputs_of,
    messages,
    raw_request,
    start_call,
    status_of,
)
from serving import PATIENCE, SPINNER, Server, wait_until, write_model

NEGATE = "negate (int8[n, 2] x) => (int8[n, 2] y) { y = Neg(x) }"
X = np.array([[1, -2]], np.int8)
FOREVER = 1 << 60


def request(raw=(b"12",), fields=None, **changes):
    tensor = {"name": "x", "datatype": "INT8", "shape": [1, 2]} | changes
    whole = {"model_name": "negate", "inputs": [tensor], "raw_input_contents": raw}
    return messages.ModelInferRequest(**whole | (fields or {}))


def typed(**contents):
    return request((), contents=contents)


def having(**fields):
    return request(fields=fields)


ONE = {"int64_param": 1}
REFUSALS = {
    "NOT_FOUND": [
        (having(model_name="other"), '"other"', '"negate"'),
        (having(model_name="\u4e16" * 9000), "there is no model"),
        (having(model_version="2"), '"2"', '"1"'),
    ],
    "INVALID_ARGUMENT": [
        (request(shape=[2, 1]), "[n, 2]", "[2, 1]"),
        (request(datatype="UINT8"), " INT8", "UINT8"),
        (request(datatype="FP8"), '"FP8"'),
        (request(name="z"), '"z"', '"x"'),
        (request(shape=[-1, 2]), "-1"),
        (request(shape=[1 << 40, 1 << 40]), '"x"'),
        (request(shape=[1] * 13), "12", "13"),
        (request([b"123"]), "2 bytes", "3"),
        (request([b"12", b"34"]), "has 2 entries, but inputs has 1"),
        (request(contents={"int_contents": [1, 2]}), "has contents, but"),
        (request((), datatype="FP16"), "only be sent in raw_input_contents"),
        (request((), shape=[1 << 40, 2]), str(1 << 41), "0"),
        (typed(int_contents=[1, 2, 3]), "2", "3"),
        (typed(int_contents=[1, 128]), "128, which does not fit INT8"),
        (typed(fp32_contents=[1, 2]), "go in int_contents, but it has fp32_contents"),
        (having(inputs=[], raw_input_contents=[]), '"x"'),
        (having(outputs=[{"name": "z"}]), '"z"', '"y"'),
        (having(parameters={"timeout": {"int64_param": -1}}), "microseconds"),
        (having(parameters={"timeout": {"string_param": "1"}}), "microseconds"),
        (request().SerializeToString()[:-1], "cannot read the request"),
    ],
    "UNIMPLEMENTED": [
        (having(parameters={"sequence_id": ONE}), "sequence_id"),
        (having(outputs=[{"name": "y", "parameters": {"classification": ONE}}]), "classification"),
        (request((), parameters={"shared_memory_region": ONE}), "shared_memory_region"),
    ],
    "RESOURCE_EXHAUSTED": [
        (request([bytes(200_000)], shape=[100_000, 2]), "200029", "100000"),
        (having(outputs=[{}] * 5000), "4096", "5000"),
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_model(folder / "negate.onnx", NEGATE)
    write_model(folder / "spinner.onnx", SPINNER)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder, "--max-request-size", 100_000) as running:
        yield running


@pytest.fixture
def channel(server):
    """Afterwards, the same connection must still serve."""
    with channel_to(server) as channel:
        yield channel
        assert_same(answer_of(start_call(channel, raw_request("negate", x=X)))["y"], -X)


@pytest.mark.parametrize(
    ("code", "case"), [(code, case) for code, cases in REFUSALS.items() for case in cases]
)
def test_a_bad_request_is_told_what_is_wrong(channel, code, case):
    message, *phrases = case
    actual, details = status_of(start_call(channel, message))
    assert actual == code, details
    assert all(phrase in details for phrase in phrases), details


def test_what_the_server_lacks_is_named(channel):
    code, details = status_of(start_call(channel, b"", "TraceSetting"))
    assert (code, "TraceSetting" in details) == ("UNIMPLEMENTED", True)
    large = raw_request("negate", x=np.zeros((1000, 2), np.int8))
    code, details = status_of(start_call(channel, large, compression=grpc.Compression.Gzip))
    assert (code, "gzip" in details) == ("UNIMPLEMENTED", True)


def test_a_call_needs_a_message(channel):
    call = channel.stream_unary(SERVICE + "ModelInfer").future(iter(()), timeout=PATIENCE)
    assert status_of(call) == ("INVALID_ARGUMENT", "the call has no message")


def test_damaged_messages_get_an_answer(channel):
    chance = random.Random(0)
    wholes = [having(id="1", outputs=[{"name": "y"}]), typed(int_contents=[1, -2])]
    methods = ["ModelInfer"] * 4 + ["ModelMetadata", "ModelStatistics", "RepositoryIndex"]
    codes = set()
    for _ in range(500):
        data = bytearray(chance.choice(wholes).SerializeToString())
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        codes.add(start_call(channel, bytes(data), chance.choice(methods)).code().name)
    assert codes == {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}


def test_a_port_in_use_is_an_error(server, folder):
    result = start("serve", folder, "--http-port", 0, "--grpc-port", server.grpc.split(":")[1])
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.splitlines()[-1].startswith(f"error: cannot listen on {server.grpc}")


def test_the_queue_is_bounded_and_requests_leave_it(folder):
    with Server(folder, "--workers", 1, "--max-queue", 1) as server, channel_to(server) as channel:
        running = start_call(channel, raw_request("spinner", rounds=FOREVER))
        wait_until(lambda: server.metric("tercel_queue_seconds_count", model="spinner") == 1)
        brief = raw_request("spinner", rounds=1)

        waiting = start_call(channel, brief)
        server.wait_for_pending("spinner", 2)
        code, details = status_of(start_call(channel, brief))
        assert (code, "full" in details) == ("RESOURCE_EXHAUSTED", True)
        waiting.cancel()
        server.wait_for_pending("spinner", 1)

        assert start_call(channel, brief, timeout=0.1).code().name == "DEADLINE_EXCEEDED"
        server.wait_for_pending("spinner", 1)
        brief.parameters["timeout"].uint64_param = 20_000
        code, details = status_of(start_call(channel, brief))
        assert (code, "20 ms" in details) == ("DEADLINE_EXCEEDED", True)

        running.cancel()
        assert answer_of(start_call(channel, raw_request("spinner", rounds=2)))["y"] == 2


def test_a_client_that_never_sends_its_message_is_cut_off(folder):
    over = threading.Event()
    with Server(folder, "--client-timeout", 0.05) as server, channel_to(server) as channel:
        silence = iter(over.wait, True)
        call = channel.stream_unary(SERVICE + "ModelInfer").future(silence, timeout=PATIENCE)
        code = call.code().name
        over.set()
    assert code == "CANCELLED"


def test_a_drain_answers_what_was_accepted_and_waits_for_no_idle_client(folder):
    held = "--max-batch", "negate=100", "--max-wait", 1e6, "--drain-timeout", 10 * PATIENCE
    with (
        Server(folder, *held) as server,
        channel_to(server) as channel,
        client_of(server) as idle,
        client_of(server) as streaming,
    ):
        answers = queue.Queue()
        assert idle.is_server_ready()
        streaming.start_stream(lambda result, error: answers.put(result or error))
        streaming.async_stream_infer("spinner", inputs_of(rounds=np.array(3)))
        assert answers.get(timeout=PATIENCE).as_numpy("y") == 3
        calls = [start_call(channel, raw_request("negate", x=X + i)) for i in range(20)]
        server.wait_for_pending("negate", len(calls))

        server.process.terminate()
        for i, call in enumerate(calls):
            assert_same(answer_of(call)["y"], -X - i)
        assert server.process.wait(PATIENCE) == 0
        assert answers.get(timeout=PATIENCE).status() == "StatusCode.UNAVAILABLE"
