"""Runs the tercel command, and writes small models for it."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper

COMMAND = shutil.which(os.environ.get("TERCEL_COMMAND", "tercel"))


def start(*arguments, **options):
    assert COMMAND, "put tercel on PATH, or name it in TERCEL_COMMAND"
    command = [os.path.realpath(COMMAND), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=60, check=False, **options
    )


def printed(*arguments, **options):
    """What a command that must succeed prints."""
    result = start(*arguments, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def printed_json(*arguments):
    return json.loads(printed(*arguments, "--json"))


def refusal(*arguments, **options):
    """The one line that a command that must fail prints."""
    result = start(*arguments, **options)
    assert result.returncode in {1, 2}, result
    assert result.stderr.startswith("error: ")
    assert result.stderr.count("\n") == 1
    return result.stderr


def outputs_of(model, *arguments, **options):
    saved = model.with_name("outputs.npz")
    printed("run", model, *arguments, "-o", saved, **options)
    with np.load(saved) as outputs:
        return dict(outputs)


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def value(name, shape, dtype=np.float32):
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element_type, shape)


def save_model(folder, nodes, inputs, outputs, **weights):
    initializers = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


def echo_model(folder, shape, dtype=np.float32, names=("x",)):
    """A model whose output "NAME.out" is its input "NAME"."""
    return save_model(
        folder,
        [helper.make_node("Identity", [name], [f"{name}.out"]) for name in names],
        [value(name, shape, dtype) for name in names],
        [value(f"{name}.out", shape, dtype) for name in names],
    )


def perceptron(folder):
    """Three dense layers, from x [batch, 16] through 32 and 32 to y [batch, 4]."""
    random = np.random.default_rng(0)
    shapes = {"w1": (16, 32), "w2": (32, 32), "w3": (32, 4)}
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    nodes = [
        helper.make_node("MatMul", ["x", "w1"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("MatMul", ["b", "w2"], ["c"]),
        helper.make_node("Relu", ["c"], ["d"]),
        helper.make_node("MatMul", ["d", "w3"], ["y"]),
    ]
    inputs, outputs = [value("x", ["batch", 16])], [value("y", ["batch", 4])]
    return save_model(folder, nodes, inputs, outputs, **weights)


def save_array(path, array):
    np.save(path, array)
    return path
