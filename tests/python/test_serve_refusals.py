"""A bad request gets the protocol's error, and the server carries on."""

import gzip
import http.client
import json
import random
import struct

import numpy as np
import pytest
from serving import Server, json_request, write_model
from small_models import check_dense, dense_input, dense_layer
from tritonclient.utils import InferenceServerException

TYPES = {
    "FP32": "float",
    "FP64": "double",
    "FP16": "float16",
    "BF16": "bfloat16",
    "INT8": "int8",
    "INT64": "int64",
    "UINT64": "uint64",
    "BOOL": "bool",
    "BYTES": "string",
}
LIMIT = 1 << 20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "dense.onnx").write_bytes(dense_layer())
    for datatype, name in TYPES.items():
        text = f"g ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}"
        write_model(folder / f"{datatype}.onnx", text)
    with Server(folder, "--max-request-size", "1MiB", "--allow-host", "models.test") as running:
        yield running
        check_dense(running.infer("dense", {"x": dense_input(1)}), dense_input(1))


def refusal(server, model, body, headers=None, status=400):
    actual, answer = server.ask(f"/v2/models/{model}/infer", body, headers)
    assert (actual, list(answer)) == (status, ["error"]), answer
    return answer["error"]


def request_text(datatype, shape, data):
    return f'{{"inputs":[{{"name":"x","datatype":"{datatype}","shape":{shape},"data":{data}}}]}}'


def exchange(server, data):
    """The status and the JSON of the answer to some bytes."""
    with server.socket() as connection:
        connection.sendall(data)
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, json.loads(response.read())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at byte 0 of the JSON: expected an object, received the end"),
        ("[]", "expected an object, received ["),
        ('{"inputs": [}', "at byte 12 of the JSON: expected an object, received }"),
        ('{"inputs": []} x', "expected the end, received x"),
        ('{"inputs": [],}', "expected a string, received }"),
        ('{"id": 7, "inputs": []}', "expected a string, received 7"),
        ('{"id": "\\ud800", "inputs": []}', "expected an escape"),
        ('{"id": "\\udc00", "inputs": []}', "expected a whole string of UTF-8"),
        (b'{"id": "\xc0\x80"}', r'UTF-8, without control characters, received "\xc0\x80"'),
        ('{"other": [01]}', "expected a comma or ], received 1"),
        ('{"other": ' + "[" * 100_000, "expected at most 32 levels of nesting"),
        ('{"outputs": [' + '{"name":"y"},' * 5000, "expected at most 4096 items"),
        ('{"parameters": {"timeout": -1}}', "expected no negative number, received -1"),
        ('{"parameters": {"sequence_id": 1}}', 'does not support the parameter "sequence_id"'),
        ('{"outputs": [{"parameters": {"classification": 1}}]}', '"classification"'),
        ("{}", 'the request has no "inputs"'),
        ('{"inputs": []}', 'input "x" is missing; the model has "x"'),
        ('{"inputs": [{}]}', 'input 0 has no "name"'),
        ('{"inputs": [{"name": "x", "shape": []}]}', 'input "x" has no "datatype"'),
        ('{"inputs": [{"shape": [], "shape": []}]}', 'an input has "shape" twice'),
        (request_text("FP32", [], "null"), '"data" or "binary_data_size", received neither'),
        (request_text("FLOAT", [], 1), 'the datatype "FLOAT"; expected one of "FP32", "FP64"'),
        (request_text("FP32", [-1], []), "the shape [-1]; expected no negative extent"),
        (request_text("FP32", [2**40, 2**40], []), "at most 2^48 elements"),
        (request_text("FP32", [2**64], []), "expected an integer of 64 bits"),
        (request_text("FP32", [1] * 13, [1]), "expected at most 12 axes, received 13"),
        (request_text("FP32", [2**40], [1]), "expected 1099511627776 elements, received 1"),
        (request_text("FP32", [2], [1, 2, 3]), "expected 2 elements, received 3"),
        (request_text("FP32", [3, 2], [[1, 2, 3], [4, 5, 6]]), "2 items on axis 1, received 3"),
        (request_text("FP32", [3, 1], [[1], [2]]), "3 items on axis 0, received 2"),
        (request_text("FP32", [2, 1], [[1], 2]), "expected an array, received 2"),
        (request_text("FP64", [1], [1]), 'input "x": expected the datatype FP32, received FP64'),
    ],
    ids=lambda value: repr(value[:50]),
)
def test_malformed_requests(server, text, message):
    assert message in refusal(server, "FP32", text)


@pytest.mark.parametrize(
    ("datatype", "value"),
    [
        *(("INT8", value) for value in ("128", "-129", "1.5", "1e2", "NaN", "true", '"1"')),
        *(("UINT64", value) for value in ("-1", str(2**64))),
        *(("FP32", value) for value in ("3.5e38", "-1e400", "null", "1.", "+1", "nan", '"1"')),
        ("INT64", str(2**63)),
        ("FP64", "1e309"),
        ("FP16", "65520"),
        ("BF16", "3.4e38"),
        ("BOOL", "1"),
        ("BYTES", "1"),
    ],
)
def test_values_that_the_type_lacks(server, datatype, value):
    message = refusal(server, datatype, request_text(datatype, [1], f"[{value}]"))
    assert message == f'element 0 of input "x": expected a value of {datatype}, received {value}'


def test_requests_that_do_not_fit_the_model(server):
    x = dense_input(1)
    with pytest.raises(InferenceServerException) as raised:
        server.infer("dense", {"x": x[:, :3]})
    assert raised.value.status() == "400"
    assert raised.value.message() == 'input "x": expected the shape [batch, 200], received [1, 3]'
    message = refusal(server, "dense", json_request(z=x))
    assert message == 'there is no input "z"; the model has "x", "bias"'
    good = json_request(x=x)
    assert "given twice" in refusal(server, "dense", {"inputs": good["inputs"] * 2})
    assert "for twice" in refusal(server, "dense", good | {"outputs": [{"name": "y"}] * 2})
    message = refusal(server, "dense", good | {"outputs": [{"name": "z"}]})
    assert message == 'there is no output "z"; the model has "y", "product"'


@pytest.mark.parametrize(
    ("datatype", "size", "raw", "message"),
    [
        ("FP32", 7, bytes(7), 'input "x" of FP32 [2]: expected 8 bytes, received 7'),
        ("FP32", 8, bytes(5), 'input "x": expected 8 bytes of binary data, received 5'),
        ("FP32", 8, bytes(9), "expected 8 bytes of binary data after the JSON, received 9"),
        ("BOOL", 2, b"\1\2", 'element 1 of input "x": expected the byte 0 or 1, received 2'),
        ("BYTES", 4, bytes(4), "expected 2 elements, received 1"),
        ("BYTES", 6, bytes(6), 'element 1 of input "x": expected 4 bytes, received 2'),
        ("BYTES", 9, bytes(9), "expected 2 elements, received 1 bytes after them"),
        ("BYTES", 4, struct.pack("<I", 2**32 - 1), "expected 4294967299 bytes, received 4"),
    ],
)
def test_wrong_binary_data(server, datatype, size, raw, message):
    tensor = {"name": "x", "datatype": datatype, "shape": [2]}
    text = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": size}}]}).encode()
    headers = {"Inference-Header-Content-Length": len(text)}
    assert message in refusal(server, datatype, text + raw, headers)


@pytest.mark.parametrize("length", ["3", "0", "-1", "1x"])
def test_a_wrong_length_of_the_json(server, length):
    message = refusal(server, "FP32", "{}", {"Inference-Header-Content-Length": length})
    assert message == f'Inference-Header-Content-Length: expected 1 to 2, received "{length}"'


def test_bytes_that_json_cannot_carry(server):
    tensor = {"name": "x", "datatype": "BYTES", "shape": [], "parameters": {"binary_data_size": 5}}
    text = json.dumps({"inputs": [tensor]}).encode()
    headers = {"Inference-Header-Content-Length": len(text)}
    assert "ask for binary_data" in refusal(server, "BYTES", text + b"\1\0\0\0\xff", headers)


def test_the_reader_takes_the_json_that_python_takes(server):
    seed = r'{"a": [1.5e-3, -0, 10, true, null, NaN, -Infinity], "b\n": {"c": "\u00e9", "d": []}}'
    chance = random.Random(0)
    connection = http.client.HTTPConnection(server.http)
    verdicts = set()
    for _ in range(600):
        letters = list(seed)
        at = chance.randrange(len(letters))
        letters[at : at + chance.randrange(2)] = chance.choice(["", *'{}[]",:\\.-+e0 \n'])
        text = f'{{"other": {"".join(letters)}}}'
        try:
            is_json = json.loads(text) is not None
        except ValueError:
            is_json = False
        connection.request("POST", "/v2/repository/index", text)
        response = connection.getresponse()
        assert (response.status == 200) == is_json, (text, response.read())
        response.read()
        verdicts.add(is_json)
    connection.close()
    assert verdicts == {True, False}


def test_what_is_not_there(server):
    message = refusal(server, "%FFnone", "{}", status=404)
    assert message.startswith(r'there is no model "\xffnone"; the server has "BF16", "BOOL"')
    message = refusal(server, "dense/versions/2", "{}", status=404)
    assert message == 'model "dense" has no version "2"; the server has "1"'
    assert server.ask("/v3")[0] == 404
    assert server.ask("/v2/models/%F")[0] == 400
    assert server.ask("/v2/models/dense/infer")[0] == 405


def test_bodies_that_are_too_large(server):
    message = refusal(server, "FP32", bytes(8 * LIMIT), status=413)
    assert message == f"expected a body of at most {LIMIT} bytes, received {8 * LIMIT}"
    assert "received at least" in refusal(server, "FP32", iter([bytes(LIMIT), b"1"]), status=413)
    bomb = gzip.compress(bytes(64 * LIMIT))
    assert "inflates" in refusal(server, "FP32", bomb, {"Content-Encoding": "gzip"}, status=413)
    largest = request_text("FP32", [], 1).ljust(LIMIT)
    assert server.ask("/v2/models/FP32/infer", largest)[0] == 200


def test_broken_compression(server):
    whole = gzip.compress(request_text("FP32", [], 1).encode())
    for body in (whole[:-1], whole + b"x", b"plain", b""):
        assert "not one whole stream" in refusal(server, "FP32", body, {"Content-Encoding": "gzip"})
    assert 'received "br"' in refusal(server, "FP32", whole, {"Content-Encoding": "br"})


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"\x16\x03\x01 not HTTP", 400),
        (b"GET v2 HTTP/1.1\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;" + b"a" * 100_000, 413),
        (b"GET /" + b"a" * 100_000, 413),
        (b"GET /v2 HTTP/1.1\r\n" + b"A: b\r\n" * 20_000, 413),
    ],
    ids=range(8),
)
def test_malformed_http(server, data, status):
    assert exchange(server, data)[0] == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.test"}, 403),
        ({"Host": "127.0.0.1.elsewhere.test"}, 403),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Mode": "navigate"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "Models.test", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:1"}, 200),
    ],
)
def test_only_the_servers_own_pages_may_drive_it(server, headers, status):
    assert server.ask("/v2/models/FP32/infer", json_request(x=np.float32(1)), headers)[0] == status
