#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

void emit_copy(PlanBuilder& builder, const View& from, const View& to);

/// Puts `from` into `to`, `before` positions in, with the one element of `filler` all around.
/// With no filler it is zero.
void emit_pad(PlanBuilder& builder, const View& from, const View& to, const Shape& before,
              const View& filler = {});

}  // namespace tercel::cpu
