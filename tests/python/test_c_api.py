"""The C interface through ctypes: each encoding and each element type. tests/c_api has the rest."""

import ctypes
import re
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import ml_dtypes  # noqa: F401  It teaches NumPy the names of its types.
import numpy as np
import openvino_models
import pytest
import tflite_models
from onnx import helper
from small_models import BIAS, WEIGHT, declare, dense_input, dense_layer, model_bytes
from tensorflow_recording import recorded
from test_pytorch import FOLDER, cases_of
from test_tflite_files import with_signatures

import tercel

HEADER = (Path(__file__).parents[2] / "include" / "tercel.h").read_text()
ENCODINGS = re.findall(r"TERCEL_ENCODING_(\w+)", HEADER)
DTYPES = re.findall(r"TERCEL_(\w+)", re.search(r"TERCEL_F32,[^}]*", HEADER)[0])

LIBRARY = ctypes.CDLL(re.search(r"/.*/libtercel\.so.*", Path("/proc/self/maps").read_text())[0])
for function in "version", "last_error", "dtype_name":
    getattr(LIBRARY, f"tercel_{function}").restype = c_char_p


class Bytes(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("dtype", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
        ("size", c_size_t),
    )


class GraphInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("encoding", c_int32),
        ("target", c_int32),
        ("choices", c_char_p * 3),
        ("threads", c_int32),
        ("input_count", c_size_t),
        ("inputs", c_void_p),
        ("output_count", c_size_t),
        ("outputs", c_void_p),
    )


class StatusError(Exception):
    pass


def call(name, *arguments):
    if status := getattr(LIBRARY, f"tercel_{name}")(*arguments):
        raise StatusError(f"{status}: {LIBRARY.tercel_last_error().decode()}")


@pytest.fixture
def new():
    """Makes a handle, which is freed after the test."""

    def make(kind, *arguments, by=None):
        handle = c_void_p()
        call(by or f"{kind}_create", *arguments, byref(handle))
        stack.callback(getattr(LIBRARY, f"tercel_{kind}_free"), handle)
        return handle

    with ExitStack() as stack:
        yield make


def from_bytes(new, builder, files):
    blobs = (Bytes * len(files))(*((file, len(file)) for file in files))
    return new("graph", builder, blobs, c_size_t(len(files)), by="build_from_bytes")


def info_of(graph):
    info = GraphInfo()
    call("graph_describe", graph, byref(info))
    return info


def dtype_name(number):
    return LIBRARY.tercel_dtype_name(number).decode()


def run(new, graph, inputs):
    context = new("context", graph)
    for name, x in inputs.items():
        dtype = [*map(dtype_name, range(len(DTYPES)))].index(x.dtype.name)
        tensor = Tensor(dtype, x.ndim, (c_int64 * x.ndim)(*x.shape), x.ctypes.data, x.nbytes)
        call("set_input_by_name", context, name.encode(), byref(tensor))
    call("compute", context)
    for index in map(c_size_t, range(info_of(graph).output_count)):
        view = Tensor()
        call("view_output", context, index, byref(view))
        y = np.empty(view.shape[: view.rank], dtype_name(view.dtype))
        call("get_output", context, index, c_void_p(y.ctypes.data), c_size_t(y.nbytes), None)
        yield y


@cache
def sample(encoding):
    """A model's files by name, inputs, and the outputs of NumPy or of the format's own runtime."""
    x = dense_input(3)
    if encoding == "ONNX":
        return {"m.onnx": dense_layer()}, {"x": x}, [np.maximum(x @ WEIGHT + BIAS, 0), x @ WEIGHT]
    if encoding == "OPENVINO":
        graph = openvino_models.Graph()
        model = graph.model(graph.layer("Multiply", openvino_models.Fed(x), WEIGHT[:, 0].copy()))
        xml, weights = openvino_models.files_of(model)
        return {"m.xml": xml, "m.bin": weights}, graph.feeds, [x * WEIGHT[:, 0]]
    if encoding == "TFLITE":
        operands = [tflite_models.given(x), tflite_models.fixed(WEIGHT[:, 0].copy())]
        file = tflite_models.single("MUL", operands).to_bytes()
        return {"m.tflite": file}, {tercel.load(file).inputs[0].name: x}, [x * WEIGHT[:, 0]]
    if encoding == "TENSORFLOW":
        case = recorded()["keras/convolutions"]
        inputs, outputs = case.runs[0]
        return case.files, inputs, [outputs[info.name] for info in case.load().outputs]
    archive = FOLDER / "Convolutional_traced.pt"
    return {"m.pt": archive.read_bytes()}, *next(cases_of(archive.name, tercel.load(archive)))


@pytest.mark.parametrize("source", ["files", "bytes", "name"])
@pytest.mark.parametrize("detects", [False, True])
@pytest.mark.parametrize("encoding", ENCODINGS[1:])
def test_each_encoding_runs(encoding, detects, source, new, tmp_path):
    files, inputs, expected = sample(encoding)
    builder = new("builder")
    call("builder_set_encoding", builder, 0 if detects else ENCODINGS.index(encoding))
    if source == "files":
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content)
        paths = (c_char_p * len(files))(*(bytes(tmp_path / name) for name in files))
        graph = new("graph", builder, paths, c_size_t(len(files)), by="build_from_files")
    else:
        graph = from_bytes(new, builder, files.values())
    if source == "name":
        registry = new("registry")
        call("registry_add", registry, b"sample", graph)
        graph = new("graph", builder, registry, b"sample", by="build_from_name")

    assert ENCODINGS[info_of(graph).encoding] == encoding
    for ours, theirs in zip(run(new, graph, inputs), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("encoding", ENCODINGS[1:])
def test_any_other_encoding_is_an_invalid_model(encoding, new):
    builder = new("builder")
    for other in {*range(1, len(ENCODINGS))} - {ENCODINGS.index(encoding)}:
        call("builder_set_encoding", builder, other)
        with pytest.raises(StatusError, match=r"^1: "):
            from_bytes(new, builder, sample(encoding)[0].values())


def test_a_signature_is_chosen(new):
    builder, x = new("builder"), np.float32([1, -2])
    call("builder_set_signature", builder, b"negate")
    (y,) = run(new, from_bytes(new, builder, [with_signatures()]), {"x": x})
    np.testing.assert_array_equal(y, -x)


@pytest.mark.parametrize("constant", DTYPES[:-1])
def test_each_element_type_is_what_its_constant_says(constant, new):
    name = dtype_name(DTYPES.index(constant))
    abbreviated = re.sub(r"loat|_|(?<=^u)int|(?<=^i)nt|(?<=m0)fnu|(?<=m1)fn", "", name)
    assert abbreviated.upper() == constant

    x = np.float32([[1, 0.5], [0.25, 1]]).astype(name)
    node = helper.make_node("Transpose", ["x"], ["y"])
    file = model_bytes([node], [declare("x", name, [2, 2])], [declare("y", name, [2, 2])])
    (y,) = run(new, from_bytes(new, new("builder"), [file]), {"x": x})
    assert (y.dtype, y.tobytes()) == (x.dtype, x.T.tobytes())


def test_the_version_is_the_packages():
    assert LIBRARY.tercel_version().decode() == tercel.__version__
