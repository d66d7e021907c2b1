"""The array API standard's data types, which are NumPy's, and its ways to inspect a library."""

import builtins
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tercel import _native
from tercel._native import Tensor

__all__ = [
    "bool",
    "finfo",
    "float16",
    "float32",
    "float64",
    "iinfo",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

DType: TypeAlias = np.dtype[Any]
Kind: TypeAlias = DTypeLike | tuple[DTypeLike, ...]

bool = np.dtype(np.bool_)  # noqa: A001
int8 = np.dtype(np.int8)
int16 = np.dtype(np.int16)
int32 = np.dtype(np.int32)
int64 = np.dtype(np.int64)
uint8 = np.dtype(np.uint8)
uint16 = np.dtype(np.uint16)
uint32 = np.dtype(np.uint32)
uint64 = np.dtype(np.uint64)
float16 = np.dtype(np.float16)
float32 = np.dtype(np.float32)
float64 = np.dtype(np.float64)

_STANDARD = (bool, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float32, float64)

# In the letters of `numpy.dtype.kind`.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type_or_tensor: DTypeLike | Tensor, /) -> FloatInfo:
    """The limits of a type of floats."""
    import ml_dtypes  # noqa: PLC0415

    dtype = _native.result_type(type_or_tensor)
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    limits = float(info.eps), float(info.max), float(info.min), float(info.smallest_normal)
    return FloatInfo(info.bits, *limits, dtype)


def iinfo(type_or_tensor: DTypeLike | Tensor, /) -> IntegerInfo:
    """The limits of a type of integers."""
    dtype = _native.result_type(type_or_tensor)
    info = np.iinfo(dtype)
    return IntegerInfo(info.bits, info.max, info.min, dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> builtins.bool:
    """Whether `dtype` is of a kind such as "real floating", is a given type, or is in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    dtype = _native.result_type(dtype)
    if isinstance(kind, str) and kind in _KINDS:
        return ("f" if "float" in dtype.name else dtype.kind) in _KINDS[kind]
    return dtype == _native.result_type(kind)


class NamespaceInfo:
    """What `tercel.__array_namespace_info__()` gives."""

    def capabilities(self) -> dict[str, int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 12}

    def default_device(self) -> str:
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        return tuple(device.name for device in _native.devices())

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        floats, integers = (_native.tensor(number, device=device).dtype for number in (0.0, 0))
        return {"real floating": floats, "integral": integers, "indexing": integers}

    def dtypes(self, *, device: str | None = None, kind: Kind | None = None) -> dict[str, DType]:
        types = (_native.tensor(0, dtype=dtype, device=device).dtype for dtype in _STANDARD)
        return {dtype.name: dtype for dtype in types if kind is None or isdtype(dtype, kind)}
