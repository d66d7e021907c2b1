#pragma once

// The values of constant expressions.

#include "backends/cpu/constants.h"
#include "backends/cpu/simd/routines.h"
#include "passes/layout.h"

namespace tercel::cpu {

Array value_of(const Tensor& constant, const Routines& routines, int threads);

/// The value, in row-major order.
ConstantRecipe evaluated(const Tensor& constant, const Routines& routines);

/// The elements that `from` picks out of the value, placed as `to` says.
ConstantRecipe rearranged(const Tensor& constant, const Layout& from, const Layout& to,
                          const Routines& routines);

}  // namespace tercel::cpu
