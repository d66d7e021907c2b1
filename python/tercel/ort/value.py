"""OrtValue, a handle to what a model takes or gives."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tercel.ort.element_types import element_type_of, memory_type_of, tensor_type
from tercel.ort.providers import require_cpu


class OrtValue:
    """Holds a value as `tercel.Session.run` has it. It shares the memory of a dense array."""

    def __init__(self, held: Any) -> None:
        self._held = held

    @classmethod
    def ortvalue_from_numpy(
        cls,
        array: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        require_cpu(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        dtype = memory_type_of(onnx_element_type)
        if dtype.itemsize != data.itemsize:
            raise RuntimeError(f"the elements of {data.dtype} and of {dtype} differ in size")
        return cls(np.asarray(data, order="C").view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        require_cpu(device_type)
        return cls(np.zeros(shape, memory_type_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        return cls(np.from_dlpack(data))

    def has_value(self) -> bool:
        return self._held is not None

    def is_tensor(self) -> bool:
        return isinstance(self._held, np.ndarray)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._held, list) and all(isinstance(x, np.ndarray) for x in self._held)

    def device_name(self) -> str:
        return "cpu"

    def numpy(self) -> NDArray[Any]:
        if not isinstance(self._held, np.ndarray):
            raise RuntimeError("this OrtValue holds no tensor")
        return self._held

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        if self.is_tensor_sequence():
            return f"seq({tensor_type(self._held[0].dtype if self._held else None)})"
        return tensor_type(self.numpy().dtype)

    def element_type(self) -> int:
        return element_type_of(self.numpy().dtype).number

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        source, target = np.asarray(data), self.numpy()
        if (source.dtype, source.size) != (target.dtype, target.size):
            raise RuntimeError(f"cannot write {form_of(source)} into {form_of(target)}")
        target[...] = source.reshape(target.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.asarray(self.numpy(), dtype)
        return array.copy() if copy else array

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()


def form_of(array: NDArray[Any]) -> str:
    return f"{array.dtype}{list(array.shape)}"
