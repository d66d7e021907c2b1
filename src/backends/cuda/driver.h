#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/cuda/api/cuda.h"
#include "backends/gpu/driver.h"

namespace tercel::cuda {

/// Such as "NVIDIA H100 80GB HBM3, sm_90".
std::string describe(CUdevice device);

/// `majors` are the major versions of CUDA that the driver can run, best first.
std::unique_ptr<gpu::Driver> start_driver(CUdevice device, std::vector<int> majors);

}  // namespace tercel::cuda
