#include "tensor/devices.h"

#include <fmt/format.h>

#include <array>
#include <atomic>

#include "backends/cuda/devices.h"
#include "backends/gpu/devices.h"
#include "core/boundary.h"
#include "core/fail.h"
#include "graph/tracking.h"
#include "tensor/cpu_device.h"
#include "tensor/pending.h"
#include "tercel/creation.h"
#include "tercel/device.h"

namespace tercel {
namespace {

constinit std::array<std::atomic<gpu::Device*>, 256> numbered{};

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
  try {
    return find_device("cuda");
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_device) throw;
    return std::nullopt;
  }
}

bool is_cuda_built_in() { return cuda::is_built_in(); }

Array to_device(const Array& array, std::string_view device) {
  return at_boundary([&] {
    require(array.has_value(), "the array holds no value");
    gpu::Device* gpu = gpu::device_named(device);
    require(gpu == nullptr || array.dtype() != DType::string, "only the CPU holds strings");
    return moved_to(gpu, array);
  });
}

DeviceNumber number_of(gpu::Device* device) {
  if (device == nullptr) return 0;
  for (size_t number = 1; number < numbered.size(); ++number) {
    gpu::Device* held = nullptr;
    if (numbered[number].compare_exchange_strong(held, device) || held == device) return number;
  }
  fail(ErrorCode::unsupported, "tensors can use at most {} GPUs", numbered.size() - 1);
}

DeviceNumber number_named(std::string_view name) { return number_of(gpu::device_named(name)); }

gpu::Device* gpu_numbered(DeviceNumber number) { return numbered[number]; }

std::string_view name_of_device(DeviceNumber number) {
  return number == 0 ? std::string_view("cpu") : gpu_numbered(number)->name();
}

void inherit_device(const Tensor& x) {
  DeviceNumber& device = life_of(x).device;
  for (const Tensor& operand : inputs_of(x)) {
    const DeviceNumber other = life_of(operand).device;
    if (other == 0 || other == device) [[likely]]
      continue;
    require(device == 0, "the operands are on both {} and {}; to_device brings them together",
            name_of_device(device), name_of_device(other));
    device = other;
  }
}

Tensor moved_to(DeviceNumber device, const Tensor& x) {
  if (life_of(x).device == device) return x;
  require(x.dtype() != DType::string, "only the CPU holds strings");
  Tensor moved;
  {
    const Deferral deferral;
    moved = alias(x);
    life_of(moved).device = device;
  }
  return when_due(std::move(moved));
}

std::string_view device_of(const Tensor& x) {
  require(static_cast<bool>(x), "a tensor is missing");
  return name_of_device(life_of(x).device);
}

Tensor to_device(const Tensor& x, std::string_view device) {
  require(static_cast<bool>(x), "a tensor is missing");
  const DeviceNumber number = number_named(device);
  return number == life_of(x).device ? unchanged(x) : moved_to(number, x);
}

}  // namespace tercel
