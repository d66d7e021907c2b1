#pragma once

// Arrays and the memories that they lie in. A null device stands for the host.

#include "tercel/array.h"

namespace tercel {

namespace gpu {
class Device;
}

inline bool is_on_gpu(const Array& array) { return array.device_memory() != nullptr; }

/// Equal for arrays that begin at the same element, wherever they are.
inline const void* start_of(const Array& array) {
  return is_on_gpu(array) ? static_cast<const void*>(array.device_memory()) : array.data();
}

/// The same elements, which it does not keep alive.
inline Array borrowed(const Array& array) {
  if (!is_on_gpu(array)) return Array::borrow(array.dtype(), array.shape(), array.data());
  return Array::in_memory_of(array.dtype(), array.shape(),
                             {std::shared_ptr<void>(), array.device_memory()});
}

gpu::Device* holder_of(const Array& array);

/// Where values are best handed between `device` and the CPU: the host, if it shares its memory.
gpu::Device* nearest_memory(gpu::Device* device);

/// An array that is not initialised.
Array array_on(gpu::Device* device, DType dtype, const Shape& shape);

/// As `to.assign(from)`, but within a device nothing passes through the host. It may skip the first
/// bytes of `from` there, which may then be the longer.
void copy_elements(const Array& from, const Array& to, int64_t skipped_bytes = 0);

/// A new array. Strings stay on the host, here and in the next.
Array copy_on(gpu::Device* device, const Array& array);
/// The array itself if it is there, and otherwise a copy.
Array moved_to(gpu::Device* device, Array array);

}  // namespace tercel
