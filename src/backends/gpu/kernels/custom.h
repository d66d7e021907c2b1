#pragma once

// Users' own kernels. tercel/operation.h has the convention that their source follows.

#include "backends/gpu/plan_builder.h"
#include "graph/custom.h"

namespace tercel::gpu {

/// Whether it has source for such a device.
bool runs_on(const Traits& traits, const CustomKernel& kernel);

void lower_custom(PlanBuilder& builder, const Group& group);

}  // namespace tercel::gpu
