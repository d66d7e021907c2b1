"""`tercel.ray` on one local cluster of two nodes."""

import contextlib
import http.client
import ipaddress
import json
import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest
import ray
from manual import ROOT, run_python
from onnx.helper import make_node
from ray import serve
from small_models import (
    WEIGHT,
    check_dense,
    declare,
    dense_input,
    dense_layer,
    model_bytes,
    refusal,
)

import tercel.ray
from benchmarks.ray_cluster import PATIENCE, local_cluster, local_serve


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with local_cluster(cpus=[3, 3]):
        yield


def witness(folder, fatal_row):
    """A predictor that says where it ran, and is killed when it first has `fatal_row`'s result."""

    class Witness(tercel.ray.Predictor):
        def __call__(self, batch):
            results = super().__call__(batch)
            node = ray.get_runtime_context().get_node_id()
            if not (folder / f"node {node}").exists():
                maps = Path("/proc/self/maps").read_text()
                (weights,) = re.findall(r"(\w+ \S+ \d+) +/memfd:tercel-weights", maps)
                (folder / f"node {node}").write_text(weights)
            # Or the worker that starts first might do it all.
            deadline = time.monotonic() + PATIENCE
            while len(list(folder.glob("node *"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.05)
            if fatal_row in batch["id"] and not (folder / "killed").exists():
                (folder / "killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            facts = {"node": node, "pid": os.getpid(), "threads": self.session.stats()["threads"]}
            return results | {name: np.full(len(batch["id"]), x) for name, x in facts.items()}

    return Witness


def test_every_row_is_predicted_once_although_a_worker_is_killed(tmp_path, monkeypatch):
    x = dense_input(1000)
    blocks = np.split(np.arange(len(x)), 20)
    dataset = ray.data.from_blocks([pa.table({"id": i, "features": list(x[i])}) for i in blocks])
    # The third batch of the eleventh block.
    monkeypatch.setattr("tercel.ray._data.Predictor", witness(tmp_path, fatal_row=540))
    # A node has room for one such worker.
    predictions = tercel.ray.predict(
        dataset,
        tercel.load(dense_layer()),
        inputs={"x": "features"},
        batch_size=16,
        workers=2,
        num_cpus=2,
    )
    rows = sorted(predictions.take_all(), key=lambda row: row["id"])

    assert [row["id"] for row in rows] == list(range(len(x)))
    check_dense({name: np.stack([row[name] for row in rows]) for name in ("y", "product")}, x)
    killed = int((tmp_path / "killed").read_text())
    assert not psutil.pid_exists(killed)
    assert rows[540]["pid"] != killed
    assert {row["node"] for row in rows} == {node["NodeID"] for node in ray.nodes()}
    assert len(ray.nodes()) == 2
    assert {row["threads"] for row in rows} == {2}
    # Both nodes are on this machine, so their workers map one copy.
    first, second = (note.read_text() for note in tmp_path.glob("node *"))
    assert first == second


@pytest.mark.parametrize(("cpus", "threads"), [(0, 1), (0.5, 1), (1, 1), (3, 3)])
def test_threads_follow_the_granted_cpus(cpus, threads):
    assert tercel.ray.granted_threads() is None
    task = ray.remote(num_cpus=cpus)(lambda: tercel.ray.granted_threads())  # noqa: PLW0108
    assert ray.get(task.remote(), timeout=PATIENCE) == threads


def test_a_model_is_used_in_place_in_the_object_store():
    model = ray.get(ray.put(tercel.load(dense_layer())))
    (buffer,) = model.__reduce_ex__(5)[1][1]["buffers"]
    address = np.frombuffer(buffer, np.uint8).ctypes.data
    ranges = re.findall(r"(\w+)-(\w+) .*plasma", Path("/proc/self/maps").read_text())
    assert any(int(start, 16) <= address < int(end, 16) for start, end in ranges)


@pytest.fixture(scope="module")
def served():
    """The handle and the address of a deployment that looks up rows of `WEIGHT`."""
    file = model_bytes(
        [make_node("Gather", ["table", "row"], ["y"])],
        [declare("row", "int32", ["n"])],
        [declare("y", "float32", ["n", 300])],
        table=WEIGHT,
    )
    application = tercel.ray.deployment(
        tercel.load(file),
        options={"record_times": True},
        max_batch_size=8,
        max_wait=0.5,
        max_request_bytes=1000,
        num_cpus=2,
    )
    with local_serve() as address:
        yield serve.run(application), address


def ask(address, body, method="POST"):
    connection = http.client.HTTPConnection(*address, timeout=PATIENCE)
    try:
        connection.request(method, "/", body)
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def test_callers_are_batched_and_get_their_own_rows(served):
    handle, _ = served
    requests = [[1], [2, 3], [4], [5, 6], [7], [8], list(range(20))]
    runs = [0]
    # The first batches are also run alone, and a slow machine may deliver requests one by one.
    for _ in range(40):
        responses = [handle.remote({"row": np.int32(rows)}) for rows in requests]
        for rows, response in zip(requests, responses, strict=True):
            np.testing.assert_array_equal(response.result(timeout_s=PATIENCE)["y"], WEIGHT[rows])
        stats = handle.stats.remote().result(timeout_s=PATIENCE)
        runs.append(stats["iterations"])
        if runs[-1] - runs[-2] < len(requests):
            break
    assert runs[-1] - runs[-2] < len(requests)
    assert stats["threads"] == 2


def test_an_error_reaches_only_its_caller(served):
    handle, _ = served
    requests = [{"row": [1]}, {"row": [777]}, {"other": [1]}, "text", {"row": [2]}]
    first, *failures, last = [handle.remote(request) for request in requests]
    np.testing.assert_array_equal(first.result(timeout_s=PATIENCE)["y"], WEIGHT[[1]])
    np.testing.assert_array_equal(last.result(timeout_s=PATIENCE)["y"], WEIGHT[[2]])
    for response, phrase in zip(failures, ["777", '"other"', "this is str"], strict=True):
        with refusal("bad_input", phrase):
            response.result(timeout_s=PATIENCE)


@pytest.mark.parametrize(
    ("method", "body", "status", "phrase"),
    [
        ("POST", '{"row": [3', 400, "the body is not JSON"),
        ("POST", "[" * 999, 400, "the body is not JSON"),
        ("POST", "[3]", 400, "this is list"),
        ("POST", '{"row": [1.5]}', 400, 'holds float64, but input "row" takes int32'),
        ("POST", '{"row": [[1], [2, 3]]}', 400, "rows of different shapes"),
        ("POST", '{"row": [[1]]}', 400, "has shape [1, 1], but the model takes [n]"),
        ("POST", " " * 1001, 413, "longer than 1000 bytes"),
        ("GET", None, 405, "POST a JSON object"),
    ],
    ids=range(8),
)
def test_a_bad_http_request_is_told_why(served, method, body, status, phrase):
    answer = ask(served[1], body, method)
    assert answer[0] == status
    assert phrase in answer[1]["error"]


def test_http_takes_and_gives_json(served):
    assert ask(served[1], '{"row": [3, 5]}') == (200, {"y": WEIGHT[[3, 5]].tolist()})


@pytest.mark.usefixtures("served")
def test_the_cluster_stays_on_loopback():
    hosts = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            assert not any(word.endswith("dashboard.py") for word in process.cmdline())
            for each in process.net_connections():
                hosts += [end.ip.removeprefix("::ffff:") for end in (each.laddr, each.raddr) if end]
    assert len(hosts) > 10
    assert [host for host in hosts if not ipaddress.ip_address(host).is_loopback] == []


@pytest.mark.usefixtures("served")
def test_the_manuals_examples(monkeypatch):
    serve.delete("default")  # the last of these tests takes over its processors
    monkeypatch.chdir(ROOT)
    try:
        names = run_python("ray.md")
    finally:
        tercel.share_weights(None)
    outputs = names["handle"].remote({"image": names["images"]}).result()
    assert outputs["probabilities"].shape == (100, 10)
