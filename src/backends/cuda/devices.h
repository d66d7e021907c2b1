#pragma once

#include <vector>

#include "backends/gpu/driver.h"

namespace tercel::cuda {

/// Whether this build can use CUDA, on a machine that has it. Loads nothing.
bool is_built_in();

/// At least one. Otherwise throws `no_device`, and names the library or the driver that is missing.
std::vector<gpu::Candidate> find_devices();

}  // namespace tercel::cuda
