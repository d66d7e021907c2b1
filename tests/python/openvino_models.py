"""Small OpenVINO models, and a comparison of Tercel with OpenVINO's own CPU plugin."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import tercel

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # or importing it reports to Intel
ov = pytest.importorskip("openvino")
ops = pytest.importorskip("openvino.opset16")
NodeFactory = pytest.importorskip("openvino.utils.node_factory").NodeFactory

CORE = ov.Core()
EXACT = {
    "INFERENCE_PRECISION_HINT": "f32",
    "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    "INFERENCE_NUM_THREADS": 1,
    "NUM_STREAMS": 0,  # with one stream of one thread, it drops errors and gives stale outputs
}
random = np.random.default_rng(0)


@dataclass
class Fed:
    """An operand that is an input of the model. Any other is a constant."""

    value: np.ndarray


def floats(*shape, low=-2.0, high=2.0):
    return random.uniform(low, high, shape).astype(np.float32)


def fed(*shape, **bounds):
    return Fed(floats(*shape, **bounds))


def whole(*shape, low=-9, high=10, dtype=np.int32):
    return Fed(random.integers(low, high, shape).astype(dtype))


class Graph:
    """Collects the inputs of a model while its layers are made."""

    def __init__(self):
        self.parameters, self.feeds = [], {}

    def operand(self, x, shape=None):
        if isinstance(x, ov.Node):
            return x.output(0)
        if isinstance(x, ov.Output):
            return x
        if not isinstance(x, Fed):
            is_python_float = not hasattr(x, "dtype") and np.asarray(x).dtype == np.float64
            return ops.constant(np.asarray(x, np.float32 if is_python_float else None)).output(0)
        name = f"x{len(self.feeds)}"
        self.feeds[name] = x.value
        self.parameters.append(
            ops.parameter(x.value.shape if shape is None else shape, x.value.dtype, name=name)
        )
        return self.parameters[-1].output(0)

    def layer(self, kind, *operands, **attributes):
        """`kind` is such as "Add", or "MaxPool-8" for an earlier version."""
        name, _, opset = kind.partition("-")
        factory = NodeFactory(f"opset{opset or 16}")
        return factory.create(name, [self.operand(x) for x in operands], attributes)

    def outputs_of(self, kind, operands, attributes):
        """Of the layer that one of openvino_cases describes."""
        own = {k: v for k, v in attributes.items() if k not in ("by_reference", "outputs")}
        return self.layer(kind, *operands, **own).outputs()[: attributes.get("outputs")]

    def model(self, *outputs):
        return ov.Model([self.operand(y) for y in outputs], self.parameters)


def files_of(model, compress=False):
    """The .xml and the .bin."""
    with tempfile.TemporaryDirectory() as folder:
        ov.save_model(model, Path(folder, "m.xml"), compress_to_fp16=compress)
        return [Path(folder, name).read_bytes() for name in ("m.xml", "m.bin")]


def on_plugin(model, feeds):
    return list(CORE.compile_model(model, "CPU", EXACT)(feeds).values())


def on_reference(model, feeds):
    results = [ov.Tensor(port.element_type, [0]) for port in model.outputs]
    assert model.evaluate(results, [ov.Tensor(x) for x in feeds.values()])
    return [y.data.copy() for y in results]


def assert_alike(results, expected, tolerance=2e-5):
    """The tolerance is relative to the largest finite magnitude, or to 1."""
    for ours, theirs in zip(results.values(), expected, strict=True):
        if theirs.dtype.kind == "f":
            limit = tolerance * np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=limit, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, strict=True)


def assert_matches(files, *feeds, run=on_plugin, **tolerance):
    """Gives the session."""
    session = tercel.load(files).prepare(threads=1)
    for feed in feeds:
        assert_alike(session.run(feed), run(CORE.read_model(*files), feed), **tolerance)
    return session


def kernels_of(session, feeds):
    return [kernel["name"] for kernel in session.report(feeds)["kernels"]]
