#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// Whether the kernel takes this quantized depthwise convolution.
bool suits_byte_depthwise(const Tensor& conv);
/// Whether it can compute this 1x1 convolution, which makes its input.
bool suits_byte_feeder(const Group& group, const Routines& routines);

Kernel byte_depthwise(PlanBuilder& builder, Step& step, const Group& group, const Group* feeder);

}  // namespace tercel::cpu
