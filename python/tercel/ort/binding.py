"""IOBinding: inputs and outputs that are set once, in memory that may be the caller's."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tercel.ort import errors
from tercel.ort.element_types import memory_type_of
from tercel.ort.providers import require_cpu
from tercel.ort.value import OrtValue, form_of

if TYPE_CHECKING:
    from tercel.ort.options import RunOptions
    from tercel.ort.session import InferenceSession


def array_at(address: int, element_type: Any, shape: Sequence[int]) -> NDArray[Any]:
    dtype = memory_type_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if not address:
        raise errors.InvalidArgument("the address of a buffer is null")
    layout = {"version": 3, "data": (address, False), "shape": (size,), "typestr": "|u1"}
    return np.asarray(SimpleNamespace(__array_interface__=layout)).view(dtype).reshape(shape)


class IOBinding:
    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue] = {}
        self._buffers: dict[str, NDArray[Any]] = {}  # for the outputs that have the caller's memory

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        if name not in self._session._feed.declared:
            raise errors.InvalidArgument(f"the model has no input {name!r}")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._held)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        require_cpu(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Without `buffer_ptr`, each run gives a new value."""
        require_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = OrtValue(None)
            self._buffers.pop(name, None)
        elif element_type is None or shape is None:
            raise ValueError("a buffer needs its `element_type` and `shape`")
        else:
            self.bind_ortvalue_output(name, OrtValue(array_at(buffer_ptr, element_type, shape)))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._buffers[name] = ortvalue.numpy()
        self._outputs[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        return list(self._outputs.values())

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [x.numpy().copy() if x.is_tensor() else x._held for x in self._outputs.values()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._buffers.clear()

    def synchronize_inputs(self) -> None:
        """The CPU has nothing to wait for."""

    def synchronize_outputs(self) -> None:
        """The CPU has nothing to wait for."""

    def _run(self, options: "RunOptions | None") -> None:
        if not self._outputs:
            raise errors.InvalidArgument("no output is bound")
        names, session = list(self._outputs), self._session
        try:
            results = session._run(names, self._inputs, options, self._buffers or None)
        except errors.InvalidArgument:
            # Tercel will not write over an input, as ONNX Runtime does for a cache that is bound to
            # both ends. Such a run writes elsewhere first, and any other fault is found again.
            if not self._buffers:
                raise
            results = session._run(names, self._inputs, options, None)
        for name, result in zip(names, results, strict=True):
            if (buffer := self._buffers.get(name)) is None:
                self._outputs[name] = OrtValue(result)
            elif result is not buffer:
                if form_of(result) != form_of(buffer):
                    raise errors.InvalidArgument(
                        f"the buffer for output {name!r} is {form_of(buffer)}, "
                        f"but the model gives {form_of(result)}"
                    )
                buffer[...] = result
