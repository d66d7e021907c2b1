#pragma once

#include "backends/backend.h"

namespace tercel {

/// Strings never leave the host, so such a graph is the CPU's as a whole.
bool holds_strings(const Graph& graph);

/// Lets a plan that works in host memory take and fill arrays on a device: if there is one among
/// them, this runs the plan on copies and returns true.
bool run_on_host_copies(const Plan& plan, std::span<const Array> inputs,
                        std::span<const Array> outputs, std::span<double> kernel_seconds);

}  // namespace tercel
