#pragma once

#include <memory>
#include <optional>

#include "backends/backend.h"
#include "backends/gpu/device.h"

namespace tercel::gpu {

/// The least that a vendor's library may round the operands of an f32 product to.
enum class Precision : uint8_t { native, tf32, fp16, bf16 };

struct GpuOptions {
  /// For constants and for the operators that have no kernel. Its rewrites and its switches for
  /// fusion and shared buffers hold for the device too.
  CpuOptions host;
  Precision precision = Precision::native;
  /// The most runs at once.
  std::optional<int> queues;
  /// Whether to write kernels as for a GPU even if the device is a processor, which tests them.
  bool as_gpu = false;
};

/// Its plans take and fill arrays wherever they are. Uploaded weights are shared by all plans on
/// the device, and go with the last one.
std::shared_ptr<const Backend> make_gpu_backend(Device& device, const GpuOptions& options);

}  // namespace tercel::gpu
