"""Requests as the load generator sends them, and the one float output of each answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from kserve.protocol.grpc import grpc_predict_v2_pb2 as messages

from benchmarks.workload import Arrays

DATATYPES = {"float32": "FP32", "int64": "INT64"}
REQUEST_ID = "1"  # or a server might make one up, and no two answers would be alike
GRPC_PREFIX = 5


@dataclass(frozen=True)
class Protocol:
    name: str
    transport: str
    encode: Callable[[str, Arrays], bytes]
    decode: Callable[[bytes], np.ndarray]


def described(name: str, array: np.ndarray) -> dict[str, object]:
    return {"name": name, "datatype": DATATYPES[array.dtype.name], "shape": array.shape}


def post(model: str, body: bytes, *headers: str) -> bytes:
    start = [f"POST /v2/models/{model}/infer HTTP/1.1", "Host: 127.0.0.1"]
    return "\r\n".join([*start, *headers, f"Content-Length: {len(body)}", "", ""]).encode() + body


def encode_json(model: str, arrays: Arrays) -> bytes:
    inputs = [described(name, x) | {"data": x.ravel().tolist()} for name, x in arrays.items()]
    body = json.dumps({"id": REQUEST_ID, "inputs": inputs}).encode()
    return post(model, body, "Content-Type: application/json")


def decode_json(body: bytes) -> np.ndarray:
    (output,) = json.loads(body)["outputs"]
    return np.array(output["data"], np.float32).reshape(output["shape"])


def encode_binary(model: str, arrays: Arrays) -> bytes:
    inputs = [
        described(name, x) | {"parameters": {"binary_data_size": x.nbytes}}
        for name, x in arrays.items()
    ]
    request = {"id": REQUEST_ID, "inputs": inputs, "parameters": {"binary_data_output": True}}
    head = json.dumps(request).encode()
    return post(
        model,
        b"".join([head, *(x.tobytes() for x in arrays.values())]),
        "Content-Type: application/octet-stream",
        f"Inference-Header-Content-Length: {len(head)}",
    )


def decode_binary(body: bytes) -> np.ndarray:
    head, end = json.JSONDecoder().raw_decode(body.decode("latin-1"))
    (output,) = head["outputs"]
    return np.frombuffer(body[end:], np.float32).reshape(output["shape"])


def encode_grpc(model: str, arrays: Arrays) -> bytes:
    message: bytes = messages.ModelInferRequest(
        model_name=model,
        id=REQUEST_ID,
        inputs=[described(name, x) for name, x in arrays.items()],
        raw_input_contents=[x.tobytes() for x in arrays.values()],
    ).SerializeToString()
    return len(message).to_bytes(GRPC_PREFIX) + message


def decode_grpc(body: bytes) -> np.ndarray:
    response = messages.ModelInferResponse.FromString(body[GRPC_PREFIX:])
    (output,), (raw,) = response.outputs, response.raw_output_contents
    return np.frombuffer(raw, np.float32).reshape(output.shape)


PROTOCOLS = [
    Protocol("HTTP, JSON", "http", encode_json, decode_json),
    Protocol("HTTP, binary", "http", encode_binary, decode_binary),
    Protocol("gRPC", "grpc", encode_grpc, decode_grpc),
]
