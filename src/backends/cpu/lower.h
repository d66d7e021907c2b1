#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// Chooses a kernel and a layout for each group of the graph, as it stands.
CpuPlan::Parts lower(const Graph& graph, Folding folding, const Target& target);

}  // namespace tercel::cpu
