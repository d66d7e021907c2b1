"""What a TFLite file may hold besides operators, what is refused, and trained models."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_models import (
    OPTIMIZED,
    Model,
    Value,
    assert_matches_litert,
    filled,
    fixed,
    floats,
    given,
    normal,
    options,
    result,
    run_litert,
    run_tercel,
    single,
    start_litert,
    weights,
    whole,
)

import tercel

MODELS = Path(__file__).parents[3] / "shared" / "models"


def with_signatures():
    model = Model()
    other = model.subgraph()
    model.gives(model.add("VendorTrain", [floats(2)]))
    other.gives(other.add("SUB", [floats(2), floats(2)]))
    third = model.subgraph()
    third.gives(third.add("NEG", [floats(2)]))
    for key, graph, names in [
        ("train", model, "x"),
        ("serving_default", other, "ba"),
        ("negate", third, "x"),
    ]:
        ports = [
            filled("TensorMap", name=name, tensorIndex=i) for i, name in enumerate(names + "y")
        ]
        fields = {"inputs": ports[-2::-1], "outputs": ports[-1:], "subgraphIndex": graph.index}
        model.model.signatureDefs.append(filled("SignatureDef", signatureKey=key, **fields))
    return model.to_bytes()


def test_signatures():
    content, a, b = with_signatures(), normal(2), normal(2)
    model = tercel.load(content)
    assert [info.name for info in model.inputs] == ["b", "a"]
    np.testing.assert_array_equal(model.prepare().run({"a": a, "b": b})["y"], b - a)
    negate = tercel.load(content, signature="negate")
    np.testing.assert_array_equal(negate.prepare().run({"x": a})["y"], -a)
    with pytest.raises(tercel.Error, match="it has train, serving_default, negate"):
        tercel.load(content, signature="predict")


def convolution():
    x = given(normal(1, 6, 6, 2), fields={"shapeSignature": [-1, -1, -1, 2]})
    settings = options("Conv2D", strideW=2, strideH=2)
    return single("CONV_2D", [x, weights(3, 3, 3, 2), weights(3)], None, settings)


@pytest.mark.parametrize("shape", [(3, 5, 8, 2), (1, 1, 1, 2)])
def test_open_axes_take_any_extent(shape):
    assert_matches_litert(convolution(), inputs=[normal(*shape)])


def test_a_file_is_known_by_its_bytes(tmp_path):
    (tmp_path / "model.onnx").write_bytes(convolution().to_bytes())
    assert len(tercel.load(tmp_path / "model.onnx").inputs) == 1
    with pytest.raises(tercel.Error, match="TFLite"):
        tercel.load(tmp_path / "model.onnx", encoding="onnx")


def test_the_metadata_has_the_quantization_of_inputs():
    x = given(np.int8([1, 2]), scale=0.1, zero_point=-3)
    properties = tercel.load(single("DEQUANTIZE", [x]).to_bytes()).metadata["properties"]
    assert properties == {"t0.scale": "0.1", "t0.zero_point": "-3"}


def test_weights_after_the_flatbuffer():
    addend, start = normal(4), 1024
    model = single("ADD", [floats(4), fixed(addend)])
    model.model.buffers[1] = filled("Buffer", offset=start, size=addend.nbytes)
    content = model.to_bytes().ljust(start, b"\0") + addend.tobytes()
    np.testing.assert_array_equal(
        run_tercel(content, model.inputs())[0], model.inputs()[0] + addend
    )
    with pytest.raises(tercel.Error, match="truncated"):
        tercel.load(content[:-1])


def sparse_weights():
    """Three blocks of 1 by 2, in a matrix of 3 by 4."""
    rows = filled(
        "DimensionMetadata",
        format=1,
        arraySegmentsType=2,
        arraySegments=filled("Uint16Vector", values=[0, 1, 1, 3]),
        arrayIndicesType=3,
        arrayIndices=filled("Uint8Vector", values=[1, 0, 1]),
    )
    levels = [
        filled("DimensionMetadata", denseSize=3),
        rows,
        filled("DimensionMetadata", denseSize=2),
    ]
    sparsity = filled(
        "SparsityParameters", traversalOrder=[0, 1, 2], blockMap=[1], dimMetadata=levels
    )
    model = Model()
    dense = model.add("DENSIFY", [Value(normal(6), fields={"shape": [3, 4], "sparsity": sparsity})])
    return model.gives(model.add("ADD", [dense, floats(3, 4)]))


def test_sparse_weights():
    assert_matches_litert(sparse_weights())


def test_missing_operators_are_all_named_and_users_can_supply_them():
    model = Model()
    y = model.add("Scale", [floats(3)], None, {"by": 2.5})
    content = model.gives(model.add("FlexErf", [model.add("SKIP_GRAM", [y])])).to_bytes()
    with pytest.raises(tercel.Error, match=r"3 operators.*FlexErf.*SKIP_GRAM.*Scale"):
        tercel.load(content)
    operators = {"Scale": lambda x, by: x * by}
    loaded = tercel.load(
        model.gives(y).to_bytes(),
        operators=operators | dict.fromkeys(["FlexErf", "SKIP_GRAM"], abs),
    )
    (scaled,) = loaded.prepare().run({"t0": model.inputs()[0]}).values()
    np.testing.assert_array_equal(scaled, model.inputs()[0] * 2.5)


def calling_subgraphs(depth):
    """Each calls the next twice, and the last calls itself."""
    model = Model()
    for graph in [model, *(model.subgraph() for _ in range(depth))]:
        callee = min(graph.index + 1, depth)
        settings = options("If", thenSubgraphIndex=callee, elseSubgraphIndex=callee)
        flag = given([True])
        graph.gives(graph.add("IF", [flag, flag], result("bool"), settings))
    return model


def test_subgraphs_that_call_themselves_are_refused():
    with pytest.raises(tercel.Error, match="nest more than"):
        tercel.load(calling_subgraphs(1).to_bytes())


def test_subgraphs_that_multiply_are_refused():
    model = calling_subgraphs(40)
    model.model.subgraphs[-1].operators = []
    model.model.subgraphs[-1].inputs = model.model.subgraphs[-1].outputs
    with pytest.raises(tercel.Error, match="too often"):
        tercel.load(model.to_bytes())


def quantized_layer():
    x = given(whole(-128, 128, 2, 4, dtype="int8"), scale=0.1)
    kernel = fixed(whole(-127, 128, 3, 4, dtype="int8"), scale=[0.1, 0.2, 0.3])
    return single(
        "FULLY_CONNECTED", [x, kernel, [1, 2, 3]], result("int8", 9), options("FullyConnected")
    )


def with_custom_options():
    settings = dict.fromkeys(["max_detections", "max_classes_per_detection", "num_classes"], 2)
    settings |= {f"{name}_scale": 5.0 for name in "yxhw"}
    settings |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.5}
    inputs = [floats(1, 3, 4), floats(1, 3, 2), weights(3, 4)]
    return single("TFLite_Detection_PostProcess", inputs, [result() for _ in range(4)], settings)


@pytest.mark.parametrize(
    "make", [convolution, sparse_weights, quantized_layer, with_custom_options]
)
def test_damaged_files_run_or_are_refused(make):
    model, random = make(), np.random.default_rng(1)
    content = model.to_bytes()
    for length in range(8, len(content) - 4, 7):
        with pytest.raises(tercel.Error, match="truncated"):
            tercel.load(content[:length])
    refused = 0
    for _ in range(600):
        damaged = bytearray(content)
        damaged[random.integers(len(content))] = random.choice([0, 1, 2, 4, 9, 128, 255])
        with suppress(ValueError):  # it now takes other inputs
            try:
                run_tercel(bytes(damaged), model.inputs())
            except tercel.Error:
                refused += 1
    assert 50 < refused < 550


def trained(name):
    if not (MODELS / f"{name}.tflite").exists():
        pytest.skip("the trained models are not here")
    return (MODELS / f"{name}.tflite").read_bytes()


@pytest.mark.parametrize(("name", "reach"), [("cifar_resnet_f32", 60), ("keywords_hybrid", 5)])
@pytest.mark.parametrize("batch", [1, 3])
def test_trained_float_models(name, reach, batch):
    content = trained(name)
    shape = batch, *tercel.load(content).inputs[0].shape[1:]
    x = reach * np.random.default_rng(0).standard_normal(shape, np.float32)
    expected = run_litert(start_litert(content, OPTIMIZED), [x])
    np.testing.assert_allclose(run_tercel(content, [x]), expected, atol=1e-5)


@pytest.mark.parametrize("name", ["cifar_resnet_int8", "wake_words_int8"])
def test_each_layer_of_a_trained_int8_model_is_within_a_step(name):
    whole_model = schema.ModelT.InitFromPackedBuf(trained(name))
    (graph,) = whole_model.subgraphs
    shape = graph.tensors[graph.inputs[0]].shape
    values = {graph.inputs[0]: np.random.default_rng(0).integers(-128, 128, shape, np.int8)}
    layer = Model()
    layer.model = whole_model
    for node in graph.operators:
        graph.operators, graph.outputs = [node], node.outputs
        graph.inputs = [i for i in node.inputs if i in values]
        content, inputs = layer.to_bytes(), [values[i] for i in graph.inputs]
        (expected,) = run_litert(start_litert(content), inputs)
        np.testing.assert_allclose(run_tercel(content, inputs)[0], expected.astype(int), atol=1)
        values[node.outputs[0]] = expected
