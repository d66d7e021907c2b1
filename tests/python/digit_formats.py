"""The demo's classifier in each of the five encodings, written without their frameworks."""

import pickle
from pathlib import Path

import numpy as np
import onnx
import openvino_models
import tflite_models as lite
from onnx import numpy_helper
from test_pytorch import zipped
from test_tensorflow import FLOAT, INT32, field, node

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
ONNX = DIGITS / "model.onnx"
WEIGHTS = {x.name: numpy_helper.to_array(x) for x in onnx.load(ONNX).graph.initializer}
DENSE, DENSE_BIAS = WEIGHTS["0.9.weight"], WEIGHTS["0.9.bias"]


def convolution(layer):
    """Its kernel and bias, with the batch norm folded in."""
    parts = "weight", "bias", "running_mean", "running_var"
    gain, shift, mean, variance = (WEIGHTS[f"0.{layer}.1.{part}"] for part in parts)
    scale = gain / np.sqrt(variance + np.float32(1e-5))
    return WEIGHTS[f"0.{layer}.0.weight"] * scale[:, None, None, None], shift - mean * scale


# Each with whether a pool follows it.
CONVOLUTIONS = [(*convolution(layer), layer < 5) for layer in (1, 3, 5, 6)]


def as_tflite():
    model = lite.Model()
    add, options = model.add, lite.options
    kept = options("Reducer", keepDims=True)
    x = add("TRANSPOSE", [lite.floats(1, 1, 28, 28), [0, 2, 3, 1]])
    x = add("ABS", [add("SUB", [x, add("MEAN", [x, [1, 2]], None, kept)])])
    x = add("DIV", [x, add("ADD", [add("REDUCE_MAX", [x, [1, 2]], None, kept), np.float32(1e-3)])])
    for kernel, bias, pools in CONVOLUTIONS:
        with_relu = options("Conv2D", strideH=1, strideW=1, fusedActivationFunction=1)
        x = add("CONV_2D", [x, kernel.transpose(0, 2, 3, 1), bias], None, with_relu)
        if pools:
            halving = options("Pool2D", strideH=2, strideW=2, filterHeight=2, filterWidth=2)
            x = add("MAX_POOL_2D", [x], None, halving)
    x = add("MEAN", [x, [1, 2]], None, options("Reducer"))
    x = add("FULLY_CONNECTED", [x, DENSE, DENSE_BIAS], None, options("FullyConnected"))
    return model.gives(add("SOFTMAX", [x], None, options("Softmax", beta=1.0))).to_bytes()


def as_graph_def():
    nodes = []

    def constant(value):
        array = np.int32(value) if isinstance(value, list) else value
        shape = b"".join(field(2, field(1, extent)) for extent in array.shape)
        dtype = INT32 if array.dtype == np.int32 else FLOAT
        return add(
            "Const", value=field(8, field(1, dtype) + field(2, shape) + field(4, array.tobytes()))
        )

    def add(operation, *operands, **attributes):
        inputs = [x if isinstance(x, str) else constant(x) for x in operands]
        nodes.append(node(f"n{len(nodes)}", operation, *inputs, **attributes))
        return f"n{len(nodes) - 1}"

    def window(side):
        return field(1, b"".join(field(3, extent) for extent in (1, side, side, 1)))

    same, true = field(2, "SAME"), field(5, 1)
    x = add("Transpose", add("Placeholder", dtype=field(6, FLOAT)), [0, 2, 3, 1])
    x = add("Abs", add("Sub", x, add("Mean", x, [1, 2], keep_dims=true)))
    x = add("RealDiv", x, add("AddV2", add("Max", x, [1, 2], keep_dims=true), np.float32(1e-3)))
    for kernel, bias, pools in CONVOLUTIONS:
        x = add("Conv2D", x, kernel.transpose(2, 3, 1, 0), strides=window(1), padding=same)
        x = add("Relu", add("BiasAdd", x, bias))
        if pools:
            x = add("MaxPool", x, ksize=window(2), strides=window(2), padding=same)
    add("Softmax", add("BiasAdd", add("MatMul", add("Mean", x, [1, 2]), DENSE.T), DENSE_BIAS))
    return b"".join(nodes)


def as_torchscript():
    constants = []

    def constant(array):
        constants.append(array)
        return f"CONSTANTS.c{len(constants) - 1}"

    def plain(value):
        """What pickles it, without the header and the end."""
        return pickle.dumps(value, 2)[2:-1]

    def pickled(key, array):
        storage = plain("storage") + b"ctorch\nFloatStorage\n" + plain(str(key)) + plain("cpu")
        strides = tuple(stride // 4 for stride in array.strides)
        layout = plain(0) + plain(array.shape) + plain(strides) + plain(False)
        arguments = b"(" + storage + plain(array.size) + b"tQ" + layout
        return (
            b"ctorch._utils\n_rebuild_tensor_v2\n(" + arguments + b"ccollections\nOrderedDict\n)RtR"
        )

    lines = [
        "x = torch.abs(torch.sub(x, torch.mean(x, [2, 3], True)))",
        "x = torch.div(x, torch.add(torch.amax(x, [2, 3], True), 0.001))",
    ]
    for kernel, bias, pools in CONVOLUTIONS:
        weights = f"{constant(kernel)}, {constant(bias)}"
        lines.append(f"x = torch.relu(torch.conv2d(x, {weights}, [1, 1], [1, 1]))")
        lines += ["x = torch.max_pool2d(x, [2, 2], [2, 2])"] * pools
    lines.append(
        f"x = torch.linear(torch.mean(x, [2, 3]), {constant(DENSE)}, {constant(DENSE_BIAS)})"
    )
    lines.append("return torch.softmax(x, 1)")
    head = "class M(Module):\n  def forward(self: __torch__.M, x: Tensor) -> Tensor:\n"
    tensors = b"".join(pickled(key, array) for key, array in enumerate(constants))
    return zipped(
        {
            "m/data.pkl": b"\x80\x02c__torch__\nM\n)\x81}b.",
            "m/code/__torch__.py": head + "".join(f"    {line}\n" for line in lines),
            "m/constants.pkl": b"\x80\x02(" + tensors + b"t.",
            **{f"m/constants/{key}": array.tobytes() for key, array in enumerate(constants)},
        }
    )


def files_by_encoding():
    xml, weights = openvino_models.files_of(openvino_models.CORE.read_model(ONNX))
    return {
        "openvino": {"model.xml": xml, "model.bin": weights},
        "onnx": {"model.onnx": ONNX.read_bytes()},
        "tensorflow": {"model.pb": as_graph_def()},
        "pytorch": {"model.pt": as_torchscript()},
        "tflite": {"model.tflite": as_tflite()},
    }
