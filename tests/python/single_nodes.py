"""Models of one node from any domain, on any type of element."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from onnx.reference import ReferenceEvaluator
from operator_checks import BACKENDS
from small_models import declare, refusal

import tercel

ML = "ai.onnx.ml"


def strings(*values):
    return np.array(values, object)


def assert_same(actual, expected, tolerance=0.0):
    if expected.dtype.kind in "OU":
        assert (actual.dtype, actual.tolist()) == (object, expected.tolist())
        return
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        np.testing.assert_allclose(
            actual.astype(np.float64), expected.astype(np.float64), tolerance, tolerance
        )


def onnxruntime_session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


class Node:
    def __init__(self, operator, *operands, domain="", version=None, results=1, **attributes):
        self.inputs = {f"x{i}": np.asarray(value) for i, value in enumerate(operands)}
        outputs = [f"y{i}" for i in range(results)]
        graph = helper.make_graph(
            [helper.make_node(operator, list(self.inputs), outputs, domain=domain, **attributes)],
            "test",
            [
                declare(name, value.dtype, [None] * value.ndim)
                for name, value in self.inputs.items()
            ],
            [onnx.ValueInfoProto(name=name) for name in outputs],
        )
        versions = {"": 25} | {domain: version or {"": 25, ML: 3}.get(domain, 1)}
        imports = [helper.make_opsetid(*entry) for entry in versions.items()]
        self.model = helper.make_model(graph, opset_imports=imports, ir_version=10)

    def run(self, backend="native", **options):
        session = tercel.load(self.model.SerializeToString()).prepare(backend=backend, **options)
        return list(session.run(self.inputs).values())

    def gives(self, *values, tolerance=0.0):
        for backend in BACKENDS:
            for actual, expected in zip(self.run(backend), values, strict=True):
                assert_same(actual, expected, tolerance)

    def matches_onnxruntime(self, tolerance=1e-5):
        self.gives(*onnxruntime_session(self.model).run(None, self.inputs), tolerance=tolerance)

    def matches_the_standard(self, tolerance=0.0):
        self.gives(*ReferenceEvaluator(self.model).run(None, self.inputs), tolerance=tolerance)

    def is_refused(self, code, words):
        for backend in BACKENDS:
            with refusal(code, words):
                self.run(backend)
