#pragma once

#include <vector>

#include "backends/gpu/plan_builder.h"

namespace tercel::gpu {

struct Copy {
  View from;
  View to;
};

/// In as few launches as the kernels' parameters allow. No two may write the same element.
void emit_copies(PlanBuilder& builder, const std::vector<Copy>& copies,
                 std::string_view name = "copy");

/// A dense copy of `from`, unless a run gives the same memory for both. They are row-major.
void emit_clone(PlanBuilder& builder, const View& from, const View& to);

}  // namespace tercel::gpu
