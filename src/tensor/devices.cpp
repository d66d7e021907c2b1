#include <fmt/format.h>

#include "backends/cuda/devices.h"
#include "backends/gpu/devices.h"
#include "core/boundary.h"
#include "core/fail.h"
#include "tensor/cpu_device.h"
#include "tercel/device.h"

namespace tercel {
namespace {

DeviceInfo info_of(const gpu::Device* device) {
  if (device != nullptr) return {device->name(), device->description()};
  const CpuOptions cpu = default_cpu_options();
  return {"cpu", fmt::format("the processor, with {} kernels on {} thread{}", cpu.instruction_set,
                             cpu.threads, cpu.threads == 1 ? "" : "s")};
}

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all{info_of(nullptr)};
  for (const gpu::Device* device : gpu::survey_devices().devices) all.push_back(info_of(device));
  return all;
}

std::vector<std::string> device_failures() { return gpu::survey_devices().failures; }

DeviceInfo find_device(std::string_view name) { return info_of(gpu::device_named(name)); }

DeviceInfo best_device() { return find_device("auto"); }

std::optional<DeviceInfo> first_cuda_device() {
  DeviceInfo best = best_device();
  return best.name.starts_with("cuda") ? std::optional(std::move(best)) : std::nullopt;
}

bool is_cuda_built_in() { return cuda::is_built_in(); }

Array to_device(const Array& array, std::string_view device) {
  return at_boundary([&] {
    require(array.has_value(), "the array holds no value");
    gpu::Device* gpu = gpu::device_named(device);
    if (gpu == nullptr) return array.on_host();
    if (gpu->address_of(array) != nullptr) return array;
    Array copy = gpu->make_array(array.dtype(), array.shape());
    copy.assign(array);
    return copy;
  });
}

}  // namespace tercel
