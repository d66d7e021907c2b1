"""Unmodified tritonclient over gRPC gets what a local run gives, and what HTTP says."""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.grpc as triton
from command import assert_same
from google.protobuf.json_format import ParseDict
from grpc_serving import (
    answer_of,
    channel_to,
    client_of,
    inputs_of,
    messages,
    outputs_of,
    start_call,
)
from serving import PATIENCE, Server, write_model
from small_models import check_dense, dense_input, dense_layer
from test_serve_inference import TYPES, extremes
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import tercel

TWICE = "twice (float[n, 2] x) => (float[n, 2] y) { y = Add(x, x) }"
LISTS = {
    "bool": "bool",
    "float": "fp32",
    "double": "fp64",
    "string": "bytes",
    "int64": "int64",
    "uint64": "uint64",
    **{f"{u}int{bits}": f"{u}int" for u in ("", "u") for bits in (8, 16, 32)},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "dense.onnx").write_bytes(dense_layer())
    write_model(folder / "twice.onnx", TWICE)
    write_model(folder / "changing.onnx", TWICE)
    write_model(folder / "untyped.onnx", "g (float[] x) => (y) { y = NonZero(x) }")
    for name in TYPES:
        write_model(
            folder / f"{name}.onnx", f"g ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}"
        )
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder, "--poll", 0, "--max-batch", "twice=8", "--max-wait", "twice=2") as running:
        yield running


@pytest.fixture(scope="module")
def client(server):
    with client_of(server) as client:
        yield client


def assert_same_bits(y, x):
    assert (y.dtype, y.shape) == (x.dtype, x.shape)
    assert y.tolist() == x.tolist() if x.dtype == object else y.tobytes() == x.tobytes()


def test_it_gets_what_a_local_run_gives(client):
    x = dense_input(5)
    outputs = outputs_of(client.infer("dense", inputs_of(x=x)))
    check_dense(outputs, x)
    local = tercel.load(dense_layer()).prepare().run({"x": x})
    assert list(outputs) == list(local)
    for name, array in local.items():
        assert_same(outputs[name], array)


def test_a_request_may_name_its_outputs_its_version_and_itself(client):
    x, bias = dense_input(2), np.ones(300, np.float32)
    wanted = [triton.InferRequestedOutput(name) for name in ("product", "y")]
    result = client.infer("dense", inputs_of(bias=bias, x=x), "1", wanted, request_id="\u00e9")
    answer = result.get_response()
    assert (answer.model_name, answer.model_version, answer.id) == ("dense", "1", "\u00e9")
    assert list(outputs_of(result)) == ["product", "y"]
    check_dense({name: result.as_numpy(name) for name in ("y", "product")}, x, bias)


@pytest.mark.parametrize("name", TYPES)
def test_raw_contents_keep_every_bit(client, name):
    x = extremes(TYPES[name]).reshape(2, -1)
    assert_same_bits(client.infer(name, inputs_of(x=x)).as_numpy("y"), x)


@pytest.mark.parametrize("name", LISTS)
def test_typed_contents_keep_every_value(server, name):
    x = extremes(TYPES[name]).reshape(2, -1)
    tensor = {"name": "x", "datatype": np_to_triton_dtype(x.dtype), "shape": x.shape}
    contents = {f"{LISTS[name]}_contents": x.ravel().tolist()}
    request = messages.ModelInferRequest(model_name=name, inputs=[tensor | {"contents": contents}])
    with channel_to(server) as channel:
        assert_same_bits(answer_of(start_call(channel, request))["y"], x)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (3, 1 << 20)])
def test_a_tensor_may_be_a_scalar_or_empty_or_large(client, shape):
    x = np.random.default_rng(0).random(shape, np.float32)
    assert_same(client.infer("float", inputs_of(x=x)).as_numpy("y"), x)


def test_health(client):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("dense")
    assert client.is_model_ready("dense", "1")
    assert not client.is_model_ready("dense", "2")
    assert not client.is_model_ready("other")


def test_metadata_has_the_true_shapes(client):
    metadata = client.get_model_metadata("twice")
    tensors = [*metadata.inputs, *metadata.outputs]
    assert [(t.name, t.datatype, t.shape) for t in tensors] == [
        (name, "FP32", [-1, 2]) for name in "xy"
    ]


def test_descriptions_are_those_of_http(server, client):
    def check(message, document):
        assert message == ParseDict(document, type(message)())

    client.infer("twice", inputs_of(x=np.ones((3, 2), np.float32)))
    with server.client() as http:
        check(client.get_server_metadata(), http.get_server_metadata())
        check(client.get_model_repository_index(), {"models": http.get_model_repository_index()})
        for name in ("dense", "twice", "untyped", *TYPES):
            check(client.get_model_metadata(name), http.get_model_metadata(name))
            check(client.get_model_config(name).config, http.get_model_config(name))
        for name in ("", "twice"):
            check(client.get_inference_statistics(name), http.get_inference_statistics(name))


def test_clients_in_a_batch_get_their_own_rows(server):
    def ask(seed):
        random = np.random.default_rng(seed)
        with client_of(server) as client:
            for _ in range(10):
                x = random.random((random.integers(1, 4), 2), np.float32)
                assert_same(client.infer("twice", inputs_of(x=x)).as_numpy("y"), x + x)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(ask, range(8)))


def test_a_stream_answers_in_order_and_outlives_errors(server):
    answers = queue.Queue()
    arrays = [np.full((1, width), i, np.float32) for i, width in enumerate([2, 3, 2, 2])]
    with client_of(server) as client:
        client.start_stream(lambda result, error: answers.put(result or error))
        for model, x in zip(["twice", "twice", "other", "twice"], arrays, strict=True):
            client.async_stream_infer(model, inputs_of(x=x), request_id=f"{x[0, 0]:g}")
        first, misshapen, unknown, last = (answers.get(timeout=PATIENCE) for _ in arrays)
    assert answers.empty()
    assert "[1, 3]" in misshapen.message()
    assert 'no model "other"' in unknown.message()
    for result, i in [(first, 0), (last, 3)]:
        assert result.get_response().id == str(i)
        assert_same(result.as_numpy("y"), 2 * arrays[i])


def test_a_model_is_replaced_and_unloaded(client, folder):
    x = np.full((1, 2), 3, np.float32)
    write_model(folder / "changing.onnx", TWICE.replace("Add", "Mul"))
    client.load_model("changing")
    (folder / "changing.onnx").write_bytes(b"no model")
    with pytest.raises(InferenceServerException, match='cannot load "changing"'):
        client.load_model("changing")
    with pytest.raises(InferenceServerException, match=r'UNIMPLEMENTED.*takes no "config"'):
        client.load_model("changing", config="{}")
    assert_same(client.infer("changing", inputs_of(x=x)).as_numpy("y"), x * x)

    client.unload_model("changing")
    assert not client.is_model_ready("changing")
    states = {model.name: model.state for model in client.get_model_repository_index().models}
    assert (states["changing"], states["twice"]) == ("UNAVAILABLE", "READY")
