#pragma once

#include <vector>

#include "backends/gpu/driver.h"

namespace tercel::cuda {

/// At least one. Otherwise throws `no_device`, and names the library or the driver that is missing.
std::vector<gpu::Candidate> find_devices();

}  // namespace tercel::cuda
