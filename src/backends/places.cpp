#include "backends/places.h"

#include "backends/gpu/devices.h"

namespace tercel {

gpu::Device* holder_of(const Array& array) {
  return is_on_gpu(array) ? gpu::device_named(array.device()) : nullptr;
}

gpu::Device* nearest_memory(gpu::Device* device) {
  return device != nullptr && device->traits().shares_host_memory ? nullptr : device;
}

Array array_on(gpu::Device* device, DType dtype, const Shape& shape) {
  return device != nullptr ? device->make_array(dtype, shape) : Array::uninitialized(dtype, shape);
}

void copy_elements(const Array& from, const Array& to, int64_t skipped_bytes) {
  gpu::Device* device = holder_of(to);
  const gpu::Address* source = device != nullptr ? device->address_of(from) : nullptr;
  if (source == nullptr) {
    to.assign(from);
  } else if (to.size() > 0) {
    device->copy(*source + skipped_bytes, *device->address_of(to), to.byte_size());
  }
}

Array copy_on(gpu::Device* device, const Array& array) {
  if (device == nullptr || array.dtype() == DType::string) return array.clone();
  Array copy = device->make_array(array.dtype(), array.shape());
  copy_elements(array, copy);
  return copy;
}

Array moved_to(gpu::Device* device, Array array) {
  const bool stays = holder_of(array) == device || array.dtype() == DType::string;
  return stays ? std::move(array) : copy_on(device, array);
}

}  // namespace tercel
