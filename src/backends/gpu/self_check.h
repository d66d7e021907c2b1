#pragma once

#include "backends/gpu/device.h"

namespace tercel::gpu {

/// Throws `no_device` unless the device compiles and runs a small plan, and gets it right.
void check_known_answers(Device& device);

}  // namespace tercel::gpu
