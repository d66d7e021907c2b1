#pragma once

#include "backends/backend.h"

namespace tercel {

/// All the threads that the process may use, and the instruction set that the environment variable
/// TERCEL_CPU_ISA named when this was first called, or else the best. Throws `no_device` if the
/// processor does not have the one that is named.
CpuOptions default_cpu_options();

}  // namespace tercel
