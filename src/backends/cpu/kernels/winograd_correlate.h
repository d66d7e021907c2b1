#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// False, with nothing done, if the direct form of the correlation `x` is quicker.
bool lower_winograd_correlate(PlanBuilder& builder, const Tensor& x);

}  // namespace tercel::cpu
