#pragma once

#include <memory>

#include "backends/gpu/driver.h"
#include "backends/opencl/api.h"

namespace tercel::opencl {

std::unique_ptr<gpu::Driver> start_driver(cl_device_id device);

}  // namespace tercel::opencl
