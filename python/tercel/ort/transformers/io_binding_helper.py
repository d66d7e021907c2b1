import importlib
from typing import Any

from tercel.ort.element_types import ELEMENT_TYPES, ElementType

_BY_LABEL = {f"tensor({each.name})": each for each in ELEMENT_TYPES}


def _element_type(ort_type: str) -> ElementType:
    if ort_type not in _BY_LABEL:
        raise ValueError(f"{ort_type} is not the type of a tensor")
    return _BY_LABEL[ort_type]


class TypeHelper:
    """Translates the `type` of a `NodeArg`."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return _element_type(ort_type).dtype.type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), _element_type(ort_type).numpy_name)

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return _element_type(ort_type).number
