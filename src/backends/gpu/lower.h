#pragma once

#include "backends/gpu/plan_builder.h"

namespace tercel::gpu {

GpuPlan::Parts lower(const Graph& graph, const Target& target);

}  // namespace tercel::gpu
