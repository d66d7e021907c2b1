"""Starts `tercel serve` on loopback, and talks to it."""

import http.client
import json
import os
import signal
import socket
import subprocess
import tempfile
import time
from urllib.parse import quote

import numpy as np
import tritonclient.http as triton
from command import COMMAND
from prometheus_client.parser import text_string_to_metric_families
from small_models import model_from
from tritonclient.utils import np_to_triton_dtype

PATIENCE = 60  # seconds; only a test that fails waits for so long

# It runs for as many rounds as it is told, so a test can keep a worker busy.
SPINNER = """spinner (int64 rounds) => (float y) {
    start = Constant <value = float {0}> ()
    y = Loop (rounds, "", start) <body = round (int64 i, bool go, float x) => (bool on, float z) {
        one = Constant <value = float {1}> ()
        on = Identity (go)
        z = Add (x, one)
    }>
}"""


def write_model(path, text):
    """Puts a model in ONNX's text syntax at `path`, in one step."""
    partial = path.with_name(f".{path.name}")
    partial.parent.mkdir(parents=True, exist_ok=True)
    partial.write_bytes(model_from(text))
    return partial.replace(path)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def json_request(parameters=None, **arrays):
    inputs = [
        {
            "name": name,
            "datatype": np_to_triton_dtype(array.dtype),
            "shape": array.shape,
            "data": array.ravel().tolist(),
        }
        for name, array in ((name, np.asarray(value)) for name, value in arrays.items())
    ]
    return {"inputs": inputs, "parameters": parameters or {}}


def read_answer(connection):
    """The status and the JSON of the next answer on a connection, which is then closed."""
    try:
        response = connection.getresponse()
        return response.status, json.loads(response.read())
    finally:
        connection.close()


class Server:
    """A context manager. `http` and `grpc` are its addresses, such as "127.0.0.1:8000"."""

    def __init__(self, *arguments):
        assert COMMAND, "put tercel on PATH, or name it in TERCEL_COMMAND"
        ports = ["--http-port", "0", "--grpc-port", "0"]
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [os.path.realpath(COMMAND), "serve", *map(str, arguments), *ports],
            stdout=subprocess.PIPE,
            stderr=self._log,
            encoding="utf-8",
        )
        addresses = {}
        while (line := self.process.stdout.readline()) != "ready\n":
            assert line, f"the server did not start: {self.log()}"
            scheme, _, addresses[scheme] = line.split()[-1].partition("://")
        self.http, self.grpc = addresses["http"], addresses.get("grpc")

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        """Checks that the server has carried on, and that it ends well."""
        try:
            if error_type is None and self.process.returncode is None:
                self.process.send_signal(signal.SIGTERM)
                assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()
            self.process.communicate()
            self._log.close()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def socket(self):
        host, port = self.http.rsplit(":", 1)
        return socket.create_connection((host.strip("[]"), int(port)), PATIENCE)

    def send(self, path, body=None, headers=None):
        """Sends a GET, or with a body a POST, on a new connection. See `read_answer`."""
        connection = http.client.HTTPConnection(self.http, timeout=PATIENCE)
        if isinstance(body, dict):
            body = json.dumps(body)
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def ask(self, path, body=None, headers=None):
        return read_answer(self.send(path, body, headers))

    def submit(self, model, parameters=None, **arrays):
        path = f"/v2/models/{quote(model, safe='')}/infer"
        return self.send(path, json_request(parameters, **arrays))

    def client(self):
        return triton.InferenceServerClient(self.http, network_timeout=PATIENCE)

    def infer(self, model, arrays, binary=True, **options):
        """The outputs by name, through tritonclient."""
        inputs = [
            triton.InferInput(
                name, array.shape, np_to_triton_dtype(array.dtype)
            ).set_data_from_numpy(array, binary)
            for name, array in arrays.items()
        ]
        with self.client() as client:
            if not binary and "outputs" not in options:
                declared = client.get_model_metadata(model)["outputs"]
                options["outputs"] = [
                    triton.InferRequestedOutput(o["name"], False) for o in declared
                ]
            result = client.infer(model, inputs, **options)
        return {o["name"]: result.as_numpy(o["name"]) for o in result.get_response()["outputs"]}

    def metric(self, name, **labels):
        """The one sample of that name with those labels, as Prometheus's own parser reads it."""
        connection = self.send("/metrics")
        text = connection.getresponse().read().decode()
        connection.close()
        (value,) = (
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )
        return value

    def wait_for_pending(self, model, count):
        wait_until(lambda: self.metric("tercel_pending_requests", model=model) == count)
