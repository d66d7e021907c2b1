"""Builds small ONNX models, and checks both backends against ONNX Runtime or given values."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from small_models import declare

import tercel

BACKENDS = ["reference", "native"]
node = helper.make_node


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)


def integers(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    random = np.random.default_rng([seed, *shape])
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def longs(*values):
    return np.array(values, np.int64)


def serialize(nodes, inputs, outputs, weights, opset):
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, value.dtype, value.shape) for name, value in inputs.items()],
        outputs,
        [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()],
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10).SerializeToString()


def expect(nodes, inputs, expected, weights=None, opset=21, tolerance=1e-5):
    outputs = [declare(name, value.dtype, None) for name, value in expected.items()]
    model = tercel.load(serialize(nodes, inputs, outputs, weights or {}, opset))
    for backend in BACKENDS:
        actual = model.prepare(backend=backend).run(inputs)
        for name, value in expected.items():
            label = f"{name} on {backend}"
            if value.dtype.kind == "f":
                np.testing.assert_allclose(
                    actual[name], value, tolerance, tolerance, err_msg=label, strict=True
                )
            else:
                np.testing.assert_array_equal(actual[name], value, label, strict=True)


class Step:
    """One operator. The first `fed` operands are inputs, and None leaves one out."""

    def __init__(self, operator, *operands, opset=21, results=1, fed=1, **attributes):
        names = ["" if value is None else f"x{i}" for i, value in enumerate(operands)]
        named = list(zip(names, operands, strict=True))
        self.inputs = {name: np.asarray(value) for name, value in named[:fed] if name}
        self.weights = {name: value for name, value in named[fed:] if name}
        self.results = [f"y{i}" for i in range(results)]
        self.nodes = [node(operator, names, self.results, **attributes)]
        self.opset = opset

    def gives(self, *values, tolerance=1e-5):
        expected = dict(zip(self.results, values, strict=True))
        expect(self.nodes, self.inputs, expected, self.weights, self.opset, tolerance)

    def matches_onnxruntime(self, tolerance=1e-5):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        outputs = [onnx.ValueInfoProto(name=name) for name in self.results]
        model = serialize(self.nodes, self.inputs, outputs, self.weights, self.opset)
        values = onnxruntime.InferenceSession(model, options).run(None, self.inputs)
        self.gives(*values, tolerance=tolerance)

    def run(self, backend):
        """For steps that are to be refused, so the types of the results do not matter."""
        outputs = [declare(name, "float32", None) for name in self.results]
        model = serialize(self.nodes, self.inputs, outputs, self.weights, self.opset)
        return tercel.load(model).prepare(backend=backend).run(self.inputs)
