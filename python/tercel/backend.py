"""Tercel as an `onnx.backend`, which is how ONNX's own test runner and tools call a runtime.

    outputs = tercel.backend.prepare(onnx.load("model.onnx")).run([x])

This module needs the `onnx` package, and the rest of Tercel does not.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import tercel
from tercel._errors import error

__all__ = [
    "Backend",
    "BackendRep",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

Source = onnx.ModelProto | str | PathLike[str] | bytes


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, session: tercel.Session) -> None:
        self.session = session
        self._input_names = [info.name for info in session.model.inputs]

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in the model's order, or one array. The result takes both a
        position and a name as an index."""
        if not isinstance(inputs, Mapping):
            inputs = _by_name(self._input_names, inputs)
        outputs = self.session.run(inputs)
        return base.namedtupledict("Outputs", list(outputs))(*outputs.values())


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            tercel.zeros(0, device=_device_name(device))
        except tercel.Error:
            return False
        return True

    @classmethod
    def is_compatible(cls, model: Source, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether Tercel has the device, and all the model's operators and types."""
        try:
            cls.prepare(model, device, **kwargs)
        except tercel.Error as refusal:
            if refusal.code not in ("unsupported", "no_device"):
                raise
            return False
        return True

    @classmethod
    def prepare(
        cls,
        model: Source,
        device: str = "CPU",
        *,
        threads: int | None = None,
        precision: str = "native",
        backend: str | None = None,
        **kwargs: Any,
    ) -> BackendRep:
        """Other keywords are ignored, since the test runner passes its tolerances here."""
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        loaded = tercel.load(source)
        return BackendRep(loaded.prepare(_device_name(device), threads, precision, backend))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, as of `opset_version` or else of the newest operator set."""
        if not isinstance(inputs, Mapping):
            inputs = _by_name([name for name in node.input if name], inputs)
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        newest = {
            "": onnx.defs.onnx_opset_version(),
            "ai.onnx.ml": onnx.defs.onnx_ml_opset_version(),
        }
        versions = newest | {node.domain: kwargs.pop("opset_version", newest.get(node.domain, 1))}
        opsets = [helper.make_opsetid(*each) for each in versions.items()]
        model = helper.make_model(graph, opset_imports=opsets)
        return cls.run_model(model, inputs, device, **kwargs)


def _device_name(device: str) -> str:
    return device.lower().replace("cpu:0", "cpu")


def _by_name(names: list[str], inputs: Any) -> dict[str, Any]:
    values = [inputs] if isinstance(inputs, np.ndarray | np.generic) else list(inputs)
    if len(values) != len(names):
        raise error("bad_input", f"{len(values)} inputs were given, but the model takes {names}")
    return dict(zip(names, values, strict=True))


def _type_of(value: Any) -> onnx.TypeProto:
    """An empty sequence and an absent value do not show their element type, so they get float32."""
    if value is None:
        return helper.make_optional_type_proto(_type_of(np.float32(0)))
    if isinstance(value, list | tuple):
        return helper.make_sequence_type_proto(_type_of(value[0] if value else np.float32(0)))
    dtype = np.asarray(value).dtype
    element = helper.np_dtype_to_tensor_dtype(np.dtype(object) if dtype.kind in "SUT" else dtype)
    return helper.make_tensor_type_proto(element, None)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
