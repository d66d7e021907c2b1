"""What the server is put through. Each client is a generator, which yields what came of each step.

A client raises on anything but a right answer or a refusal for overload, a timeout included.
"""

import http.client
import json
import socket
import struct
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus

import grpc
import numpy as np
from tritonclient.grpc import service_pb2 as messages
from tritonclient.grpc.service_pb2_grpc import GRPCInferenceServiceStub

from benchmarks.soak.models import WIDTH, Model

PATIENCE = 30  # seconds, after which a request counts as lost
BURST = 96
JSON_LENGTH = "Inference-Header-Content-Length"

Steps = Generator[list[str], None, None]


@dataclass(frozen=True)
class Request:
    model: Model
    x: np.ndarray
    oldest: int

    def answered(self, raw: bytes) -> str:
        self.model.check(self.x, np.frombuffer(raw, np.float32).reshape(-1, WIDTH), self.oldest)
        return "answered"

    def send(self, connection: http.client.HTTPConnection, *, whole: bool = True) -> None:
        x = {"name": "x", "datatype": "FP32", "shape": self.x.shape}
        inputs = [x | {"parameters": {"binary_data_size": self.x.nbytes}}]
        head = json.dumps({"inputs": inputs, "parameters": {"binary_data_output": True}}).encode()
        body = head + self.x.tobytes()
        headers = {JSON_LENGTH: str(len(head)), "Content-Length": str(len(body))}
        path = f"/v2/models/{self.model.name}/infer"
        connection.request("POST", path, body if whole else body[:-100], headers)

    def receive(self, connection: http.client.HTTPConnection) -> str:
        response = connection.getresponse()
        body = response.read()
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            return "refused over HTTP"
        if response.status != HTTPStatus.OK:
            raise AssertionError(f"status {response.status}: {body!r}")
        return self.answered(body[int(response.headers[JSON_LENGTH]) :])

    def call(self, channel: grpc.Channel) -> grpc.Future:
        message = messages.ModelInferRequest(
            model_name=self.model.name,
            inputs=[{"name": "x", "datatype": "FP32", "shape": self.x.shape}],
            raw_input_contents=[self.x.tobytes()],
        )
        return GRPCInferenceServiceStub(channel).ModelInfer.future(message, timeout=PATIENCE)

    def result(self, call: grpc.Future) -> str:
        if call.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
            return "refused over gRPC"
        return self.answered(call.result().raw_output_contents[0])


class Client:
    def __init__(self, ports: dict[str, int], models: Sequence[Model], seed: int) -> None:
        self.ports = ports
        self.models = models  # the slowest last
        self.random = np.random.default_rng(seed)

    def connection(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.ports["http"], timeout=PATIENCE)

    def channel(self) -> grpc.Channel:
        """With a connection of its own, which ends when it does."""
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        return grpc.insecure_channel(f"127.0.0.1:{self.ports['grpc']}", options)

    def any_model(self) -> Model:
        return self.models[int(self.random.integers(len(self.models)))]

    def usual_model(self) -> Model:
        """Seldom the slowest, which would set a client's pace."""
        count = len(self.models) - (self.random.random() > 0.05)
        return self.models[int(self.random.integers(count))]

    def request(self, model: Model) -> Request:
        return Request(model, model.make_input(self.random), model.oldest)

    def steady_http(self) -> Steps:
        with closing(self.connection()) as connection:
            while True:
                request = self.request(self.usual_model())
                request.send(connection)
                yield [request.receive(connection)]

    def steady_grpc(self) -> Steps:
        with self.channel() as channel:
            while True:
                request = self.request(self.usual_model())
                yield [request.result(request.call(channel))]

    def overload(self) -> Steps:
        """Far more at once than the queue holds, over each protocol in turn."""
        while True:
            requests = [self.request(self.models[-1]) for _ in range(BURST)]
            connections = [self.connection() for _ in requests]
            for request, connection in zip(requests, connections, strict=True):
                request.send(connection)
            outcomes = list(map(Request.receive, requests, connections))
            for connection in connections:
                connection.close()
            with self.channel() as channel:
                calls = [request.call(channel) for request in requests]
                outcomes += map(Request.result, requests, calls)
            yield outcomes
            time.sleep(0.5)

    def drop_http(self) -> Steps:
        """Leaves within a request or after it, with a reset or without."""
        while True:
            whole, resets = self.random.integers(2, size=2)
            with closing(self.connection()) as connection:
                self.request(self.any_model()).send(connection, whole=whole)
                linger = struct.pack("ii", resets, 0)
                connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
                time.sleep(self.random.uniform(0, 0.005))
            yield ["dropped"]
            time.sleep(0.02)

    def drop_grpc(self) -> Steps:
        """Cancels one call, and closes the connection under the others."""
        while True:
            with self.channel() as channel:
                calls = [self.request(self.any_model()).call(channel) for _ in range(4)]
                time.sleep(self.random.uniform(0, 0.01))
                calls[0].cancel()
            yield ["dropped"] * len(calls)
            time.sleep(0.05)

    def replace(self) -> Steps:
        """A good file, which the server may find by itself first, and then a bad one."""
        while True:
            model = self.any_model()
            model.write_good()
            time.sleep(self.random.uniform(0, 0.4))
            self.load(model, HTTPStatus.OK)
            model.oldest = model.newest
            yield ["replaced"]
            model.write_bad()
            time.sleep(self.random.uniform(0, 0.4))
            self.load(model, HTTPStatus.BAD_REQUEST)
            yield ["replacement refused"]

    def load(self, model: Model, expected: HTTPStatus) -> None:
        with closing(self.connection()) as connection:
            connection.request("POST", f"/v2/repository/models/{model.name}/load")
            response = connection.getresponse()
            if response.status != expected:
                raise AssertionError(f"a load gave {response.status}: {response.read()!r}")
