#pragma once

// The process's GPUs. No driver is loaded until a name needs it, and a device that has started
// stays until the process ends.

#include <string_view>
#include <vector>

#include "backends/gpu/device.h"

namespace tercel::gpu {

/// The device that a name stands for, started and checked, or null for the CPU. Throws `no_device`
/// with the reason.
///
///   "cuda:N", "opencl:N"   counted from 0; "opencl:P.D" is device D of platform P
///   "cuda", "opencl"       the first that is a GPU, or else the first
///   "gpu"                  the first that starts: CUDA's, and then OpenCL's real GPUs
///   "auto"                 that, or else the CPU
Device* device_named(std::string_view name);

struct Survey {
  std::vector<Device*> devices;
  /// Why each other device, or a whole driver, did not start.
  std::vector<std::string> failures;
};

/// Starts all that can start.
Survey survey_devices();

}  // namespace tercel::gpu
