#pragma once

#include "backends/cpu/plan_builder.h"
#include "backends/cpu/simd/blocks.h"

namespace tercel::cpu {

/// The most compact format that holds the weights of a `BlockMatMul`.
BlockFormat block_format(const Tensor& layer, const Routines& routines);

/// Those weights as records, made once for all plans.
View pack_blocks(PlanBuilder& builder, const Tensor& layer, const BlockFormat& format);

}  // namespace tercel::cpu
