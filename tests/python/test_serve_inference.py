"""Inference over HTTP gives what a local run gives."""

import gzip
import json

import ml_dtypes
import numpy as np
import pytest
import tritonclient.http as triton
from command import assert_same
from serving import Server, json_request, write_model
from small_models import check_dense, dense_input, dense_layer

import tercel

TYPES = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "bool": np.bool_,
    "string": np.object_,
    **{
        f"{u}int{bits}": np.dtype(f"{u}int{bits}").type
        for u in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}

CLASSIFIER = """classifier (float[n, 2] x) => (int64[n] label, seq(map(int64, float)) odds) {
    label, scores = ai.onnx.ml.LinearClassifier <classlabels_ints = [4, 5, 6],
        coefficients = [1.0, 0.0, 0.0, 1.0, -1.0, -1.0], intercepts = [0.0, 0.0, 0.0]> (x)
    odds = ai.onnx.ml.ZipMap <classlabels_int64s = [4, 5, 6]> (scores)
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    (folder / "dense.onnx").write_bytes(dense_layer())
    write_model(folder / "classifier.onnx", CLASSIFIER)
    for name in TYPES:
        write_model(
            folder / f"{name}.onnx", f"g ({name}[] x) => ({name}[] y) {{ y = Identity(x) }}"
        )
    with Server(folder) as running:
        yield running


def extremes(dtype):
    if dtype is np.object_:
        return np.array([b"", b'"\\\n\x00', "\u00e9\u4e16\U0001f985".encode(), b"plain"], object)
    if dtype is np.bool_:
        return np.array([True, False, False, True])
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        return np.array([limits.min, limits.max, limits.max - 1, 0], dtype)
    limits = ml_dtypes.finfo(dtype)
    specials = [limits.max, limits.min, limits.smallest_subnormal, -0.0, np.inf, -np.inf, np.nan]
    return np.array([*specials, 7.038531e-26], dtype)


@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient_gets_what_a_local_run_gives(server, binary):
    x = dense_input(5)
    outputs = server.infer("dense", {"x": x}, binary)
    check_dense(outputs, x)
    for name, local in tercel.load(dense_layer()).prepare().run({"x": x}).items():
        assert_same(outputs[name], local)


@pytest.mark.parametrize("name", TYPES)
def test_binary_tensors_keep_every_bit(server, name):
    x = extremes(TYPES[name]).reshape(2, -1)
    if name == "string":
        x[0, 0] = b"\xff\xfe"
    y = server.infer(name, {"x": x})["y"]
    assert (y.dtype, y.shape) == (x.dtype, x.shape)
    assert y.tolist() == x.tolist() if name == "string" else y.tobytes() == x.tobytes()


@pytest.mark.parametrize("name", [name for name in TYPES if name != "bfloat16"])
def test_json_keeps_every_value(server, name):
    x = extremes(TYPES[name]).reshape(2, -1)
    y = server.infer(name, {"x": x}, binary=False)["y"]
    if name == "string":
        assert [text.encode() for text in y.flat] == list(x.flat)
    else:
        assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.shape, x.tobytes())


@pytest.mark.parametrize("name", ["float", "double", "float16", "bfloat16"])
def test_json_keeps_random_floats(server, name):
    x = np.frombuffer(np.random.default_rng(0).bytes(1 << 15), TYPES[name])
    x = x[~np.isnan(x)]
    status, answer = server.ask(f"/v2/models/{name}/infer", json_request(x=x))
    assert status == 200
    assert np.array(answer["outputs"][0]["data"], x.dtype).tobytes() == x.tobytes()


def test_json_may_begin_with_a_byte_order_mark(server):
    body = json.dumps(json_request(x=np.float32([1.5]))).encode("utf-8-sig")
    assert server.ask("/v2/models/float/infer", body)[1]["outputs"][0]["data"] == [1.5]


def echoed(server, model, datatype, shape, data):
    """`data` is JSON text, and comes before what says how to read it."""
    tensor = f'{{"data": {data}, "name": "x", "shape": {shape}, "datatype": "{datatype}"}}'
    status, answer = server.ask(f"/v2/models/{model}/infer", f'{{"inputs": [{tensor}]}}')
    assert status == 200, answer
    assert answer["outputs"][0]["shape"] == shape
    return answer["outputs"][0]["data"]


def test_data_may_be_flat_or_nested(server):
    for data in ("[1,2,3,4]", "[[1,2],[3,4]]", "[[[1,2]],[[3,4]]]", " [ [ 1 , 2 ] ,\n[3,4] ] "):
        assert echoed(server, "int8", "INT8", [2, 1, 2], data) == [1, 2, 3, 4]
    assert (
        echoed(server, "int8", "INT8", [], "7") == echoed(server, "int8", "INT8", [], "[7]") == [7]
    )
    assert echoed(server, "int8", "INT8", [2, 0], "[[],[]]") == []


def test_floats_are_rounded_once_and_may_be_words(server):
    # By way of a double, this would tie and go down to 1.
    above_halfway = "1.00000005960464477539062500000001"
    data = f'[{above_halfway}, 1e-400, 2E+0, "Infinity", "-Infinity", "NaN"]'
    values = np.array(echoed(server, "float", "FP32", [6], data), np.float32)
    assert_same(values, np.array([1 + 2**-23, 0, 2, np.inf, -np.inf, np.nan], np.float32))


def test_strings_may_have_every_escape(server):
    data = r'["\"\\\/\b\f\n\r\t", "\u0041\u00e9\u4E16\ud83e\udd85"]'
    assert echoed(server, "string", "BYTES", [2], data) == json.loads(data)


def test_outputs_come_as_they_are_asked_for(server):
    x = dense_input(2)
    tensor = triton.InferInput("x", x.shape, "FP32").set_data_from_numpy(x)
    wanted = [triton.InferRequestedOutput("product", False), triton.InferRequestedOutput("y")]
    with server.client() as client:
        result = client.infer("dense", [tensor], "1", wanted, request_id='a "b"')
        assert list(server.infer("dense", {"x": x}, outputs=wanted[:1])) == ["product"]
    answer = result.get_response()
    assert (answer["model_name"], answer["model_version"], answer["id"]) == ("dense", "1", 'a "b"')
    assert [(o["name"], "data" in o) for o in answer["outputs"]] == [
        ("product", True),
        ("y", False),
    ]
    check_dense({name: result.as_numpy(name) for name in ("y", "product")}, x)


def test_an_optional_input_may_be_given(server):
    x, bias = dense_input(2), np.ones(300, np.float32)
    check_dense(server.infer("dense", {"bias": bias, "x": x}), x, bias)


def test_a_classifiers_maps_are_a_tensor(server):
    outputs = server.infer("classifier", {"x": np.array([[1, 2], [-3, -1]], np.float32)})
    assert_same(outputs["label"], np.array([5, 6]))
    assert_same(outputs["odds"], np.array([[1, 2, -3], [-3, -1, 4]], np.float32))


@pytest.mark.parametrize("coding", ["gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_bodies_may_be_compressed(server, coding, binary):
    x = dense_input(100)
    options = {"request_compression_algorithm": coding, "response_compression_algorithm": coding}
    check_dense(server.infer("dense", {"x": x}, binary, **options), x)


@pytest.mark.parametrize(("accepted", "coding"), [("gzip", "gzip"), ("gzip, deflate, br", None)])
def test_an_answer_is_compressed_only_on_purpose(server, accepted, coding):
    body, headers = json_request(x=np.int8(3)), {"Accept-Encoding": accepted}
    response = server.send("/v2/models/int8/infer", body, headers).getresponse()
    assert response.headers["Content-Encoding"] == coding
    text = gzip.decompress(response.read()) if coding else response.read()
    assert json.loads(text)["outputs"][0]["data"] == [3]


def test_a_large_tensor_arrives_whole(server):
    x = np.random.default_rng(0).integers(0, 256, 20 << 20, np.uint8)
    assert np.array_equal(server.infer("uint8", {"x": x})["y"], x)
