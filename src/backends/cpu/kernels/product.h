#pragma once

#include "backends/cpu/kernels/tiling.h"

namespace tercel::cpu {

/// Emits the kernel that suits the product's types. `order` is that of the group's result.
void emit_product(PlanBuilder& builder, std::string_view name, const Product& product,
                  const Group& group, const Axes& order);

/// The one for 8-bit integers, or else for floats that are rounded to bfloat16. The product is
/// whole.
void emit_word_product(PlanBuilder& builder, std::string_view name, const Product& product,
                       const Group& group, const Axes& order);

}  // namespace tercel::cpu
