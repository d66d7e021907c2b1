"""Which models are served, what is said about them, and their replacement."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import onnx
import pytest
import tflite_models
from command import assert_same, refusal
from onnx import helper
from openvino_models import Graph, fed, floats, ops, ov
from serving import Server, read_answer, wait_until, write_model
from small_models import declare, dense_input, dense_layer, model_bytes
from tensorflow_recording import recorded
from tritonclient.utils import InferenceServerException

import tercel

ARCHIVES = Path(__file__).parent / "pytorch_archives"
PORTS = ("--http-port", 0, "--grpc-port", 0)
ONE = {"x": np.ones(1, np.float32)}


def scaling(factor):
    return f"g (float[n] x) => (float[n] y) <float k = {{{factor}}}> {{ y = Mul(x, k) }}"


def factor_of(server, model="m"):
    status, answer = read_answer(server.submit(model, **ONE))
    return answer["outputs"][0]["data"][0] if status == 200 else status


def large_model(factor, rows=600):
    """Its weights are of a size that Tercel leaves in the file."""
    nodes = [helper.make_node("Gather", ["w", "x"], ["y"])]
    inputs, outputs = [declare("x", "int64", None)], [declare("y", "float32", None)]
    return model_bytes(nodes, inputs, outputs, w=np.full((rows, 1000), factor, np.float32))


def save_with_external_data(path, factor):
    path.with_name("weights.data").unlink(missing_ok=True)
    model = onnx.load_from_string(large_model(factor))
    onnx.save(model, path, save_as_external_data=True, location="weights.data")


def row_of(server, model="m", shape=()):
    return server.infer(model, {"x": np.zeros(shape, np.int64)})["y"].mean()


def index_of(server):
    with server.client() as client:
        return {row.pop("name"): row for row in client.get_model_repository_index()}


def test_a_folder_of_every_format(tmp_path):
    graph = Graph()
    ov.save_model(graph.model(ops.add(graph.operand(fed(2, 3)), floats(3))), tmp_path / "ir.xml")
    lite = tflite_models.single("TANH", [tflite_models.floats(2, 3)])
    (tmp_path / "lite.tflite").write_bytes(lite.to_bytes())
    shutil.copy(ARCHIVES / "Convolutional_exported.pt2", tmp_path / "torch.pt2")
    keras = recorded()["keras/convolutions"]
    for location, data in keras.files.items():
        (tmp_path / "keras" / location).parent.mkdir(exist_ok=True)
        (tmp_path / "keras" / location).write_bytes(data)
    (tmp_path / "outer").mkdir()
    save_with_external_data(tmp_path / "outer" / "model.onnx", 3)
    for version in (9, 10):
        write_model(tmp_path / "triton" / str(version) / "model.onnx", scaling(version))
    (tmp_path / "settings.xml").write_text("<settings/>")
    (tmp_path / "notes.txt").write_text("no model")

    with Server(tmp_path) as server:
        index = index_of(server)
        assert index.pop("settings")["state"] == "UNAVAILABLE"
        assert list(index) == ["ir", "keras", "lite", "outer", "torch", "triton"]
        assert (index["triton"]["version"], factor_of(server, "triton")) == ("10", 10)
        assert row_of(server, "outer") == 3
        for file, inputs in {
            "ir.xml": graph.feeds,
            "lite.tflite": {tercel.load(lite.to_bytes()).inputs[0].name: floats(2, 3)},
            "torch.pt2": {"x": floats(2, 2, 12, 12)},
            "keras": keras.runs[0][0],
        }.items():
            served = server.infer(Path(file).stem, inputs)
            local = tercel.load(tmp_path / file).prepare().run(inputs)
            assert list(served) == list(local)
            for name, y in local.items():
                np.testing.assert_allclose(served[name], y, atol=1e-6, strict=True)


def test_metadata_statistics_and_metrics(tmp_path):
    name = 'a "b"\\\n\u00e9%'
    (tmp_path / name).mkdir()
    (tmp_path / name / "model.onnx").write_bytes(dense_layer())
    write_model(tmp_path / "bare", "g (float[2, 3] x) => (float[] y) { y = Transpose(x) }")
    shutil.copy(ARCHIVES / "Convolutional_traced.pt", tmp_path / "traced.pt")
    paths = (tmp_path / each for each in (name, "bare", "traced.pt"))
    with Server(*paths) as server, server.client() as client:
        assert server.http.startswith("127.0.0.1:")
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready(name, "1")
        assert not client.is_model_ready("other")
        assert client.get_server_metadata()["version"] == tercel.__version__
        assert client.get_model_metadata(name) == {
            "name": name,
            "versions": ["1"],
            "platform": "onnx_onnxv1",
            "inputs": [
                {"name": "x", "datatype": "FP32", "shape": [-1, 200]},
                {"name": "bias", "datatype": "FP32", "shape": [300]},
            ],
            "outputs": [
                {"name": "y", "datatype": "FP32", "shape": [-1, 300]},
                {"name": "product", "datatype": "FP32", "shape": [-1, 300]},
            ],
        }
        assert client.get_model_config(name)["input"][1]["optional"]
        assert client.get_model_metadata("bare")["outputs"][0]["shape"] == [3, 2]
        assert client.get_model_metadata("traced")["outputs"][1]["datatype"] == "UNKNOWN"

        server.infer(name, {"x": dense_input(2)})
        assert read_answer(server.submit(name, x=1))[0] == 400
        (stats,) = client.get_inference_statistics(name)["model_stats"]
        assert len(client.get_inference_statistics()["model_stats"]) == 3
        assert (stats["inference_count"], stats["execution_count"]) == (1, 1)
        assert [stats["inference_stats"][key]["count"] for key in ("success", "fail")] == [1, 1]
        assert server.metric("tercel_requests_total", model=name, outcome="bad_request") == 1
        assert server.metric("tercel_request_seconds_bucket", model=name, le="+Inf") == 1
        assert server.metric("process_resident_memory_bytes") > 1 << 20


def test_state_never_passes_between_requests():
    path, x = ARCHIVES / "Counter_exported.pt2", np.float32([1, 2, 3])
    local = tercel.load(path).prepare()
    first, second = (local.run({"x": x})["output"] for _ in range(2))
    assert not np.array_equal(first, second)
    with Server(path) as server:
        for _ in range(2):
            outputs = server.infer(path.stem, {"x": x})
            assert_same(outputs["output"], first)
        carried = server.infer(path.stem, {"x": x, "total": outputs["total.next"]})
        assert_same(carried["output"], second)


def test_it_does_not_start_on_a_mistake(tmp_path):
    def error(*arguments):
        return refusal("serve", *arguments, *PORTS)

    assert "there is no model in" in error(tmp_path)
    assert "there is no file" in error(tmp_path / "m.onnx")
    good = write_model(tmp_path / "m.onnx", scaling(1))
    twin = write_model(tmp_path / "m" / "model.onnx", scaling(2))
    assert f'two models have the name "m": "{good}" and "{twin}"' in error(tmp_path)
    assert 'no model "n"; the server has "m"' in error(good, "--max-batch", "n=2")
    assert "--max-batch: expected 1 to" in error(good, "--max-batch", 0)
    assert "--timeout: expected" in error(good, "--timeout", "nan")
    assert "nowhere" in error(good, "--device", "nowhere")
    twin.write_bytes(b"")
    assert f'cannot load "m": "{twin}" is not an ONNX model' in error(twin)
    write_model(twin, "g (seq(float) x) => (int64 y) { y = SequenceLength(x) }")
    assert "which the protocol cannot carry" in error(twin)
    write_model(twin, "g (float[n] x) => (int64[n] y) { y = Relu(x) }")
    assert "is declared as int64" in error(twin)


def test_no_request_is_dropped_by_a_replacement(tmp_path):
    path = write_model(tmp_path / "m.onnx", scaling(1))
    done = Event()

    def ask_all_along():
        factors = []
        while not done.is_set():
            factors.append(factor_of(server))
        return factors

    with Server(path, "--poll", 0, "--max-batch", 4) as server, ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask_all_along) for _ in range(4)]
        try:
            for factor in range(2, 30):
                write_model(path, scaling(factor))
                assert server.ask("/v2/repository/models/m/load", "") == (200, {})
                assert factor_of(server) == factor
        finally:
            done.set()
        for client in clients:
            assert client.result() == sorted(client.result())
        assert server.metric("tercel_requests_total", model="m", outcome="success") == 28 + sum(
            len(client.result()) for client in clients
        )


def test_an_accepted_request_stays_with_its_model(tmp_path):
    path = write_model(tmp_path / "m.onnx", scaling(1))
    with Server(path, "--poll", 0, "--max-batch", 2, "--max-wait", 10**6) as server:
        early = server.submit("m", **ONE)
        server.wait_for_pending("m", 1)
        write_model(path, scaling(2))
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: server.metric("tercel_model_loads_total", model="m") == 2)
        late = server.submit("m", **ONE)
        server.wait_for_pending("m", 2)
        assert server.ask("/v2/repository/models/m/unload", "")[0] == 200
        server.process.send_signal(signal.SIGTERM)
        assert [read_answer(each)[1]["outputs"][0]["data"] for each in (early, late)] == [[1], [2]]
        assert server.process.wait() == 0


@pytest.mark.parametrize("rows", [600, 5000], ids=["in memory", "spilled"])
def test_a_failed_replacement_leaves_the_old_model(tmp_path, rows):
    path = tmp_path / "m.onnx"
    path.write_bytes(large_model(1, rows))
    with Server(path, "--poll", 0.01) as server, server.client() as client:
        path.write_bytes(large_model(2, rows)[:-100_000])
        wait_until(lambda: index_of(server)["m"]["reason"])
        with pytest.raises(InferenceServerException, match='cannot load "m"'):
            client.load_model("m")
        assert index_of(server)["m"]["state"] == "READY"
        assert row_of(server, shape=(2, 3)) == 1
        path.write_bytes(large_model(3, rows))
        wait_until(lambda: row_of(server) == 3)
        assert index_of(server)["m"]["reason"] == ""


def test_external_data_is_watched_and_copied(tmp_path):
    save_with_external_data(tmp_path / "m.onnx", 1)
    with Server(tmp_path, "--poll", 0.01) as server:
        (tmp_path / "weights.data").write_bytes(b"short")
        wait_until(lambda: index_of(server)["m"]["reason"])
        assert row_of(server, shape=(2, 3)) == 1
        (tmp_path / "weights.data").write_bytes(np.full((600, 1000), 2, np.float32).tobytes())
        wait_until(lambda: row_of(server) == 2)


def test_a_folder_is_watched(tmp_path):
    write_model(tmp_path / "m" / "1" / "model.onnx", scaling(1))
    with Server(tmp_path, "--poll", 0.01) as server, server.client() as client:
        write_model(tmp_path / "m" / "2" / "model.onnx", scaling(2))
        wait_until(lambda: factor_of(server, "m") == 2)
        assert client.is_model_ready("m", "2")

        client.unload_model("m")
        write_model(tmp_path / "m" / "2" / "model.onnx", scaling(3))
        new = write_model(tmp_path / "new.onnx", scaling(4))
        wait_until(lambda: factor_of(server, "new") == 4)
        new.unlink()
        assert index_of(server)["m"] == {"state": "UNAVAILABLE", "reason": "unloaded"}
        assert len(server.ask("/v2/repository/index", {"ready": True})[1]) == 1
        client.load_model("m")
        assert (factor_of(server, "m"), factor_of(server, "new")) == (3, 4)

        with pytest.raises(InferenceServerException, match="there is no model"):
            client.load_model("absent")
        with pytest.raises(InferenceServerException, match='takes no "config"'):
            client.load_model("m", config="{}")
