#pragma once

// A device's name is one of these. Only "cpu" is sure to load no driver.
//
//   "cpu"
//   "cuda:N", "opencl:N"   counted from 0; "opencl:P.D" is device D of platform P
//   "cuda", "opencl"       the first that is a GPU, or else the first
//   "gpu"                  the first that starts: CUDA's, and then OpenCL's real GPUs
//   "auto"                 that, or else the CPU

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/array.h"

namespace tercel {

struct DeviceInfo {
  std::string name;         ///< What `SessionOptions::device` takes, such as "cpu".
  std::string description;  ///< The hardware, and how Tercel drives it.
};

/// The devices that really start on this machine, beginning with the CPU.
std::vector<DeviceInfo> devices();
/// Why each other device, or a whole driver, does not start.
std::vector<std::string> device_failures();

/// Starts the device that a name stands for. Throws `no_device`, and names what is missing.
DeviceInfo find_device(std::string_view name);
/// What "auto" stands for.
DeviceInfo best_device();
/// What "cuda" stands for, if it starts.
std::optional<DeviceInfo> first_cuda_device();
/// Whether this build can use CUDA where its driver and libraries are installed.
bool is_cuda_built_in();

/// The array itself if it is on that device, and otherwise a copy there.
Array to_device(const Array& array, std::string_view device);

}  // namespace tercel
