"""The backends onnxruntime and openvino, against their own Python packages and against native."""

import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
import tflite_models as lite
from onnx import helper, numpy_helper
from openvino_models import CORE, EXACT, Graph, fed, files_of, ops, ov
from small_models import (
    BIAS,
    WEIGHT,
    check_dense,
    declare,
    dense_input,
    dense_layer,
    model_bytes,
    model_from,
    refusal,
)
from tensorflow_recording import assert_same, recorded

import tercel


@pytest.fixture(params=["onnxruntime", "openvino"])
def backend(request):
    return request.param


def prepare(source, backend, **options):
    return tercel.load(source).prepare(backend=backend, threads=1, **options)


def on_own_package(backend, model, inputs):
    if backend == "openvino":
        return list(CORE.compile_model(CORE.read_model(model), "CPU", EXACT)(inputs).values())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options).run(None, inputs)


def assert_as_native(source, backend, inputs):
    results, expected = (prepare(source, name).run(inputs) for name in (backend, "native"))
    assert list(results) == list(expected)
    for name, x in expected.items():
        assert_same(results[name], x)


def floats(*values):
    return np.array(values, np.float32)


def test_open_shapes_give_the_engines_own_bits(backend):
    session = prepare(dense_layer(), backend)
    assert session.stats()["backend"] == backend
    inputs = [dense_input(batch, seed) for seed, batch in enumerate([3, 1, 3, 3, 40])]
    results = [session.run({"x": x}) for x in inputs]
    del session  # the caller owns the outputs
    for x, outputs in zip(inputs, results, strict=True):
        check_dense(outputs, x)
    expected = on_own_package(backend, dense_layer(), {"x": inputs[-1]})
    np.testing.assert_array_equal(list(results[-1].values()), expected)


@pytest.mark.parametrize("axis", ["3", "n"])
def test_outputs_go_into_the_callers_arrays(backend, axis):
    session = prepare(
        model_from(f"g (float[{axis}] x) => (float[{axis}] y) {{ y = Neg(x) }}"), backend
    )
    x, y = floats(1, 2, 3), floats(0, 0, 0)
    for _ in range(3):  # the same memory, with other elements
        x += 1
        assert session.run({"x": x}, out={"y": y})["y"] is y
        np.testing.assert_array_equal(y, -x)
    with refusal("bad_input"):
        session.run({"x": x}, out={"y": floats(0, 0)})
    kept = session.run({"x": x})["y"]
    session.run({"x": x * 2})
    np.testing.assert_array_equal([kept, y], [-x, -x])


@pytest.mark.parametrize("axis", ["2", "n"])
def test_outputs_that_no_node_computes_are_the_callers_own(backend, axis):
    row = f"float[{axis}]"
    text = f"""g ({row} x) => ({row} x, float[2] w, {row} a, {row} b)
        <float[2] w = {{5, 6}}> {{ a = Neg(x)  b = Identity(a) }}"""
    session = prepare(model_from(text), backend)
    x = floats(1, 2)
    for out in ({}, {}, {name: floats(0, 0) for name in "xwab"}):
        outputs = session.run({"x": x}, out=out)
        for y, expected in zip(outputs.values(), [[1, 2], [5, 6], [-1, -2], [-1, -2]], strict=True):
            np.testing.assert_array_equal(y, expected)
            y[:] = 9


@pytest.mark.parametrize("x", [floats(0, 4, 0, 2), floats(0, 0), floats()])
def test_shapes_that_follow_from_values_and_scalars(backend, x):
    text = """g (float[n] x, float s) => (int64[1, m] at, float sum)
        { at = NonZero(x)  t = ReduceSum<keepdims = 0>(x)  sum = Add(t, s) }"""
    assert_as_native(model_from(text), backend, {"x": x, "s": np.array(2, np.float32)})


@pytest.mark.parametrize("node", ["Identity(x)", "Cast<to = 1>(x)", "Concat<axis = 0>(x)"])
def test_nodes_that_an_engine_drops(backend, node):
    text = f"g (float[2] x) => (float[2] y, float[2] z) {{ y = {node}  z = {node} }}"
    assert_as_native(model_from(text), backend, {"x": floats(1, 2)})


def test_an_output_may_outgrow_the_shape_that_was_traced():
    model = model_from("g (float[n] x) => (float[1] y) { y = Neg(x) }")
    np.testing.assert_array_equal(
        prepare(model, "onnxruntime").run({"x": floats(1, 2)})["y"], [-1, -2]
    )


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefd", ml_dtypes.bfloat16])
def test_element_types(backend, dtype):
    x = np.array([0, 1, 100, 3]).astype(dtype)
    if np.dtype(dtype).kind in "if":
        x[3] = -3
    nodes = [
        helper.make_node("Cast", ["x"], ["y"], to=1),
        helper.make_node("Identity", ["x"], ["z"]),
    ]
    outputs = [declare("y", "float32", [4]), declare("z", dtype, [4])]
    model = model_bytes(nodes, [declare("x", dtype, [4])], outputs)
    if (backend, dtype) == ("openvino", "d"):
        with refusal("unsupported", '"x" is float64'):
            prepare(model, backend)
    else:
        assert_as_native(model, backend, {"x": x})


def test_types_of_less_than_a_byte_are_refused(backend):
    with refusal("unsupported", backend, '"x" is int4[2]'):
        prepare(model_from("g (int4[2] x) => (float[2] y) { y = Cast<to = 1>(x) }"), backend)


@pytest.mark.parametrize("words", [["", "naïve", "a\0b"], []])
def test_strings(words):
    model = model_from("g (string[n] x) => (string[m] y) { y = Concat<axis = 0>(x, x) }")
    assert (
        prepare(model, "onnxruntime").run({"x": np.array(words, object)})["y"].tolist() == words * 2
    )
    with refusal("unsupported", "openvino"):
        prepare(model, "openvino")


def test_optional_inputs():
    x, bias = dense_input(2), BIAS[::-1].copy()
    session = prepare(dense_layer(), "onnxruntime")
    check_dense(session.run({"x": x, "bias": bias}), x, bias)
    check_dense(session.run({"x": x}), x)
    with refusal("unsupported", 'a constant in place of the input "bias"'):
        prepare(dense_layer(), "openvino").run({"x": x, "bias": bias})


def test_threads_and_clones_run_at_once(backend):
    session = prepare(dense_layer(), backend)

    def work(seed):
        own = session.clone() if seed % 2 else session
        for batch in [1, 2, 3] * 10:
            x = dense_input(batch, seed)
            check_dense(own.run({"x": x}), x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@pytest.mark.parametrize(
    ("backend", "options"),
    [("onnxruntime", {}), ("openvino", {}), ("openvino", {"openvino.NUM_STREAMS": "1"})],
)
def test_a_failed_run_is_an_error_and_leaves_the_session_usable(backend, options):
    text = "g (float[n] x) => (float[m, 2] y) <int64[2] to = {-1, 2}> { y = Reshape(x, to) }"
    session = prepare(model_from(text), backend, backend_options=options)
    with refusal("bad_input", f"{backend} cannot run the model: ", "Reshape"):
        session.run({"x": floats(1, 2, 3)})
    np.testing.assert_array_equal(session.run({"x": floats(1, 2)})["y"], [[1, 2]])


def test_devices_and_options_are_never_ignored(backend):
    with refusal("no_device"):
        prepare(dense_layer(), backend, device="tpu")
    with refusal("bad_input" if backend == "onnxruntime" else "unsupported", "nonsense"):
        prepare(dense_layer(), backend, backend_options={f"{backend}.nonsense": "1"})


def test_options_reach_onnxruntime():
    def run(key, value):
        options = {f"onnxruntime.{key}": value}
        return prepare(dense_layer(), "onnxruntime", backend_options=options).run({"x": x})

    x = dense_input(2)
    check_dense(run("graph_optimization_level", "none"), x)
    with refusal("bad_input", "not most"):
        run("graph_optimization_level", "most")
    with refusal("bad_input", "the provider of cpu has no options"):
        run("provider.device_id", "1")
    with refusal("unsupported", "cpu does not take all of its nodes"):
        run("session.disable_cpu_ep_fallback", "1")


def test_options_reach_openvino(tmp_path):
    prepare(dense_layer(), "openvino", backend_options={"openvino.CACHE_DIR": str(tmp_path)})
    assert list(tmp_path.glob("*.blob"))


def test_openvino_rounds_only_where_that_is_allowed():
    x = dense_input(4)
    rounded = prepare(dense_layer(), "openvino", precision="bf16").run({"x": x})["product"]
    error = np.abs(rounded - x @ WEIGHT).max()
    assert error < 0.05
    assert (error > 1e-3) == ("BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


# Files


def save_scaler(folder, factor, operator="Mul", in_branch=False):
    """y = x * factor, with 2 MiB of factors in a file of their own."""
    weight = numpy_helper.from_array(np.full(1 << 19, factor, np.float32), "w")
    x, y, z = (declare(name, "float32", [1 << 19]) for name in "xyz")
    nodes = [helper.make_node("Mul", ["x", "w"], ["z" if in_branch else "y"])]
    weights = [weight]
    if in_branch:
        branch = helper.make_graph(nodes, "branch", [], [z], weights)
        other = helper.make_graph([helper.make_node("Neg", ["x"], ["z"])], "other", [], [z])
        nodes = [
            helper.make_node("ReduceMax", ["x"], ["most"], keepdims=0),
            helper.make_node("Cast", ["most"], ["any"], to=9),
            helper.make_node("If", ["any"], ["y"], then_branch=branch, else_branch=other),
        ]
        weights = []
    if operator != "Mul":
        nodes = [helper.make_node(operator, ["x"], ["t"], domain="com.microsoft"), *nodes]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "scaler", [x], [y], weights)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    folder.mkdir(exist_ok=True)
    (folder / "w.bin").write_bytes(b"")  # in place, if it exists
    onnx.save(model, folder / "m.onnx", save_as_external_data=True, location="w.bin")
    return folder / "m.onnx"


def factor_of(session):
    (factor,) = set(session.run({"x": np.ones(1 << 19, np.float32)})["y"][::4099])
    return factor


@pytest.mark.parametrize("in_branch", [False, True])
def test_external_data_is_that_of_the_time_of_loading(backend, in_branch, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    path = save_scaler(tmp_path / "a", 2, in_branch=in_branch)
    model = tercel.load(path)
    assert factor_of(model.prepare(backend=backend)) == 2

    other = save_scaler(tmp_path / "b", 3, in_branch=in_branch).parent
    (other / "w.bin").replace(path.with_name("w.bin"))
    monkeypatch.chdir(path.parent)
    assert factor_of(model.prepare(backend=backend)) == 2
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("in_branch", [False, True])
def test_a_session_does_not_follow_writes_to_its_files(backend, in_branch, tmp_path):
    model = tercel.load(save_scaler(tmp_path, 2, in_branch=in_branch))
    session = model.prepare(backend=backend)
    with (tmp_path / "w.bin").open("r+b") as file:
        file.write(np.full(1 << 19, 3, np.float32).tobytes())
    os.utime(tmp_path / "w.bin", (0, 0))
    assert factor_of(session) == 2
    with refusal("invalid_model", "was overwritten"):
        model.prepare(backend=backend)


def foreign_model(backend):
    """y = w + f(x), where Tercel lacks f."""
    call = {"onnxruntime": "com.microsoft.Inverse(x)", "openvino": "org.openvinotoolkit.Swish(x)"}
    domains = '"": 17, "com.microsoft": 1, "org.openvinotoolkit": 1'
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: [{domains}]>
        g (float[batch, 2, 2] x) => (float[batch, 2, 2] y)
        {{ t = {call[backend]}  y = Add(t, w) }}""")
    model.graph.initializer.append(numpy_helper.from_array(floats(10, 20), "w"))
    return model


def test_an_operator_that_only_the_engine_has(backend, tmp_path, monkeypatch):
    x = floats(1, 2, 3, 5).reshape(1, 2, 2)
    (expected,) = on_own_package(backend, foreign_model(backend).SerializeToString(), {"x": x})
    path, table = tmp_path / "m.onnx", {"cpu": ["native", backend]}
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    onnx.save(foreign_model(backend), path, **external)
    with refusal("unsupported", "Tercel lacks"):
        tercel.load(path)

    model = tercel.load(path, valid_backends=table)
    assert (model.inputs[0].name, model.inputs[0].dtype, model.outputs[0].name) == (
        "x",
        "float32",
        "y",
    )
    assert tuple(model.inputs[0].shape) == ("batch" if backend == "onnxruntime" else None, 2, 2)
    (tmp_path / "w.bin").write_bytes(bytes(8))
    np.testing.assert_array_equal(model.prepare().run({"x": x})["y"], expected)

    monkeypatch.chdir(tmp_path)
    with refusal("unsupported", "loaded from memory has no folder"):
        tercel.load(path.read_bytes(), valid_backends=table)


def test_no_engine_reads_data_outside_the_models_folder(backend, tmp_path):
    model = foreign_model(backend)
    (tmp_path / "w.bin").write_bytes(bytes(8))
    (tmp_path / "inner").mkdir()
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "../w.bin")
    model.graph.initializer[0].ClearField("raw_data")
    (tmp_path / "inner" / "m.onnx").write_bytes(model.SerializeToString())
    with refusal("unsupported", "not a path inside the model's folder"):
        tercel.load(tmp_path / "inner", valid_backends={"cpu": [backend]})


# The other formats


def test_openvino_reads_its_own_format(tmp_path):
    graph = Graph()
    a, b = graph.operand(fed(2, 200)), graph.operand(fed(300))
    product = ops.matmul(a, WEIGHT, False, False)
    files = files_of(graph.model(ops.subtract(product, b), product, ops.relu(b)))
    assert_as_native(files, "openvino", graph.feeds)
    for name, content in zip(["m.xml", "m.bin"], files, strict=True):
        (tmp_path / name).write_bytes(content)
    assert_as_native(tmp_path / "m.xml", "openvino", graph.feeds)
    with refusal("unsupported", "onnxruntime", "it reads only onnx, and this is openvino"):
        prepare(files, "onnxruntime")


def test_openvino_reads_a_layer_that_tercel_lacks(tmp_path):
    graph = Graph()
    layer = graph.layer(
        "LRN-1", fed(1, 4, 3, 3), np.array([1]), alpha=1.0, beta=1.0, bias=1.0, size=2
    )
    ov.save_model(graph.model(layer), tmp_path / "m.xml")
    (expected,) = CORE.compile_model(tmp_path / "m.xml", "CPU", EXACT)(graph.feeds).values()
    model = tercel.load(tmp_path, valid_backends={"cpu": ["openvino"]})
    np.testing.assert_array_equal(list(model.prepare().run(graph.feeds).values()), [expected])


def signature_of(key, subgraph, inputs, outputs):
    def ports(names, positions):
        pairs = zip(names, positions, strict=True)
        return [lite.filled("TensorMap", name=name, tensorIndex=at) for name, at in pairs]

    return lite.filled(
        "SignatureDef",
        signatureKey=key,
        subgraphIndex=subgraph.index,
        inputs=ports(inputs, subgraph.table.inputs),
        outputs=ports(outputs, subgraph.table.outputs),
    )


def test_openvino_reads_tflite(tmp_path):
    model = lite.Model()
    a, b = lite.floats(3), lite.floats(3)
    difference = model.add("SUB", [a, b], settings=lite.options("Sub"))
    model.gives(model.add("ABS", [difference]), difference)
    model.table.inputs.reverse()
    model.model.signatureDefs = [signature_of("serving_default", model, "qp", "zy")]
    inputs = {"p": a.array, "q": b.array}
    assert_as_native(model.to_bytes(), "openvino", inputs)
    for name in ["m.tflite", "without_ending"]:
        (tmp_path / name).write_bytes(model.to_bytes())
        assert_as_native(tmp_path / name, "openvino", inputs)


def test_openvino_is_not_left_to_take_another_signature():
    model = lite.single("ABS", [lite.floats(3)])
    second = model.subgraph()
    second.gives(second.add("NEG", [lite.floats(3)]))
    model.model.signatureDefs = [
        signature_of("first", model, "x", "y"),
        signature_of("serving_default", second, "x", "y"),
    ]
    with refusal("unsupported", 'the signature "serving_default"'):
        prepare(model.to_bytes(), "openvino")


@pytest.mark.parametrize("name", ["keras/convolutions", "Conv2D/SAME"])
def test_openvino_reads_tensorflow(name, tmp_path):
    case = recorded()[name]
    for location, content in case.files.items():
        (tmp_path / location).parent.mkdir(exist_ok=True)
        (tmp_path / location).write_bytes(content)
    for model in (case.load(), tercel.load(tmp_path, signature=case.signature)):
        session = model.prepare(backend="openvino", threads=1)
        for inputs, expected in case.runs:
            for key, y in session.run(inputs).items():
                assert_same(y, expected[key])
