"""Models as ONNX Runtime's quantizer writes them, in each of its formats."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnxruntime import quantization

import tercel

SHAPE = (2, 3, 20, 18)


def images(seed):
    return {"x": np.random.default_rng(seed).normal(size=SHAPE).astype(np.float32)}


def float_model(path):
    random = np.random.default_rng(0)
    shapes = {
        "stem": (24, 3, 3, 3),
        "each": (24, 1, 3, 3),
        "wide": (24, 24, 3, 3),
        "dense": (7, 48),
    }
    weights = {
        name: random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        for name, shape in shapes.items()
    }
    weights |= {name + ".bias": random.normal(size=shape[0]) / 4 for name, shape in shapes.items()}
    node = helper.make_node
    nodes = [
        node("Conv", ["x", "stem", "stem.bias"], ["a"], pads=[1] * 4),
        node("LeakyRelu", ["a"], ["b"], alpha=0.2),
        node("MaxPool", ["b"], ["c"], kernel_shape=[2, 2]),
        node("Conv", ["c", "each", "each.bias"], ["d"], pads=[1] * 4, group=24),
        node("Conv", ["d", "wide", "wide.bias"], ["e"], pads=[1] * 4),
        node("Add", ["e", "c"], ["f"]),
        node("Sigmoid", ["f"], ["g"]),
        node("Mul", ["f", "g"], ["h"]),
        node("Concat", ["h", "d"], ["i"], axis=1),
        node("AveragePool", ["i"], ["features"], kernel_shape=[3, 3], strides=[2, 2]),
        node("GlobalAveragePool", ["features"], ["j"]),
        node("Flatten", ["j"], ["k"]),
        node("Gemm", ["k", "dense", "dense.bias"], ["scores"], transB=1),
        node("Softmax", ["scores"], ["odds"]),
    ]
    declare = helper.make_tensor_value_info
    outputs = {"features": (2, 48, 9, 8), "scores": (2, 7), "odds": (2, 7)}
    graph = helper.make_graph(
        nodes,
        "net",
        [declare("x", onnx.TensorProto.FLOAT, SHAPE)],
        [declare(name, onnx.TensorProto.FLOAT, shape) for name, shape in outputs.items()],
        [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in weights.items()
        ],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.samples = map(images, range(4))

    def get_next(self):
        return next(self.samples, None)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    "style", ["QDQ-QUInt8", "QDQ-QInt8", "QOperator-QUInt8", "QOperator-QInt8", "dynamic"]
)
def test_quantized_model_runs_on_bytes_and_agrees_with_onnx_runtime(style, per_channel, tmp_path):
    path = tmp_path / "model.onnx"
    float_model(path)
    # With weights of 7 bits, since ONNX Runtime saturates on AVX2.
    settings = {"per_channel": per_channel, "reduce_range": True}
    if style == "dynamic":
        quantization.quantize_dynamic(
            path, path, weight_type=quantization.QuantType.QUInt8, **settings
        )
    else:
        form, kind = style.split("-")
        quantization.quantize_static(
            path,
            path,
            Samples(),
            quantization.QuantFormat[form],
            activation_type=quantization.QuantType[kind],
            **settings,
        )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    expected = onnxruntime.InferenceSession(path, options).run(None, images(9))

    session = tercel.load(path).prepare()
    for actual, wanted in zip(session.run(images(9)).values(), expected, strict=True):
        step = np.ptp(np.append(wanted, [0, 1])) / 255
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=1.5 * step)
    kernels = {kernel["name"] for kernel in session.report(images(9))["kernels"]}
    assert {"conv_int8", "matmul_int8", "depthwise"} <= kernels
    assert "reference" not in kernels
