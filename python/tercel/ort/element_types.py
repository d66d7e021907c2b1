"""Element types, as ONNX numbers them and as ONNX Runtime and NumPy name them."""

import importlib
from typing import Any, NamedTuple

import numpy as np

from tercel.ort import errors


class ElementType(NamedTuple):
    number: int
    name: str
    numpy_name: str

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.numpy_name not in np.sctypeDict:
            importlib.import_module("ml_dtypes")  # which tells NumPy its names
        return np.dtype(self.numpy_name)


ELEMENT_TYPES = [
    ElementType(1, "float", "float32"),
    ElementType(2, "uint8", "uint8"),
    ElementType(3, "int8", "int8"),
    ElementType(4, "uint16", "uint16"),
    ElementType(5, "int16", "int16"),
    ElementType(6, "int32", "int32"),
    ElementType(7, "int64", "int64"),
    ElementType(8, "string", "object"),
    ElementType(9, "bool", "bool"),
    ElementType(10, "float16", "float16"),
    ElementType(11, "double", "float64"),
    ElementType(12, "uint32", "uint32"),
    ElementType(13, "uint64", "uint64"),
    ElementType(16, "bfloat16", "bfloat16"),
    ElementType(17, "float8e4m3fn", "float8_e4m3fn"),
    ElementType(18, "float8e4m3fnuz", "float8_e4m3fnuz"),
    ElementType(19, "float8e5m2", "float8_e5m2"),
    ElementType(20, "float8e5m2fnuz", "float8_e5m2fnuz"),
    ElementType(21, "uint4", "uint4"),
    ElementType(22, "int4", "int4"),
    ElementType(23, "float4e2m1", "float4_e2m1fn"),
    ElementType(24, "float8e8m0", "float8_e8m0fnu"),
    ElementType(25, "uint2", "uint2"),
    ElementType(26, "int2", "int2"),
]
_BY_KEY: dict[int | str, ElementType] = {
    key: each for each in ELEMENT_TYPES for key in (each.number, each.numpy_name)
}


def element_type_of(given: Any) -> ElementType:
    """From ONNX's number, or from anything that NumPy takes for a type."""
    if isinstance(given, int):
        key: int | str = given
    else:
        dtype = np.dtype(given)
        key = "object" if dtype.kind in "SUT" else dtype.name
    if key not in _BY_KEY:
        raise errors.NotImplemented(f"Tercel lacks the element type {key}")
    return _BY_KEY[key]


def memory_type_of(given: Any) -> np.dtype[Any]:
    """For memory that the caller laid out as ONNX Runtime would."""
    element = element_type_of(given)
    if element.name in ("string", "uint4", "int4", "float4e2m1", "uint2", "int2"):
        raise errors.NotImplemented(
            f"Tercel takes {element.name} only as a NumPy array of that type"
        )
    return element.dtype


def tensor_type(dtype: np.dtype[Any] | None) -> str:
    return f"tensor({'undefined' if dtype is None else element_type_of(dtype).name})"
