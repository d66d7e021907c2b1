#pragma once

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// Many an f32 model was trained in f16 or bf16, which still hold each of its weights exactly. For
/// such weights this gives a view that `pack_as_stored` keeps in half the bytes. Any other view
/// comes back as it is.
View narrowed_if_exact(PlanBuilder& builder, const View& weights);

}  // namespace tercel::cpu
