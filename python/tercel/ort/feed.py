"""Inputs, from the forms that ONNX Runtime takes to those that Tercel does."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import tercel
from tercel.ort import errors
from tercel.ort.options import SessionOptions
from tercel.ort.value import OrtValue


class Feed:
    def __init__(self, model: tercel.Model, options: SessionOptions) -> None:
        self.declared = {info.name: info for info in (*model.inputs, *model.optional_inputs)}
        self._required = [info.name for info in model.inputs if not info.may_be_absent]
        self._weights = {name: value.numpy() for name, value in options._initializers.items()}
        if fixed := self._weights.keys() - {info.name for info in model.optional_inputs}:
            raise errors.NotImplemented(
                f"Tercel replaces only weights that a model lists as inputs, not {sorted(fixed)}"
            )
        self._fixed_axes = [
            (name, axis, options._extents[label])
            for name, info in self.declared.items()
            if info.kind == "tensor"
            for axis, label in enumerate(info.shape or ())
            if isinstance(label, str) and label in options._extents
        ]
        has_strings = any(info.dtype == np.dtype(object) for info in self.declared.values())
        self._takes_arrays_as_given = not (has_strings or self._weights or self._fixed_axes)

    def adapt(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if self._takes_arrays_as_given:
            for value in given.values():
                if type(value) is not np.ndarray:
                    break
            else:
                return given
        inputs = self._weights | {
            name: _adapted(value, self.declared.get(name))
            for name, value in given.items()
            if value is not None
        }
        for name, axis, extent in self._fixed_axes:
            if (shape := np.shape(inputs.get(name, 0)))[axis : axis + 1] not in ((), (extent,)):
                raise errors.InvalidArgument(
                    f"input {name!r} has shape {list(shape)}, but axis {axis} must be {extent}"
                )
        return inputs

    def check_complete(self, given: Mapping[str, Any]) -> None:
        if missing := [name for name in self._required if name not in given]:
            raise ValueError(
                f"Required inputs ({missing}) are missing from input feed ({list(given)})."
            ) from None


def _adapted(value: Any, info: tercel.ValueInfo | None) -> Any:
    if isinstance(value, OrtValue):
        return value._held
    if info is None:
        return value
    if info.kind == "map" and isinstance(value, list) and len(value) == 1:
        return value[0]
    if info.kind != "tensor":
        return value
    if isinstance(value, list):
        try:
            value = np.array(value, info.dtype)
        except (TypeError, ValueError, OverflowError) as error:
            message = f"the list for input {info.name!r} is no array of {info.dtype}: {error}"
            raise errors.InvalidArgument(message) from None
    # A column of a data frame can mix strings with None or NaN, which are taken as they print.
    holds_objects = isinstance(value, np.ndarray) and value.dtype.hasobject
    if holds_objects and not set(map(type, value.flat)) <= {str, bytes}:
        texts = [x if isinstance(x, bytes) else str(x) for x in value.flat]
        return np.array(texts, object).reshape(value.shape)
    return value
