#pragma once

// Each of these lowers a group by its anchor's kind. No operand and no result is empty.

#include "backends/gpu/plan_builder.h"

namespace tercel::gpu {

using Lowering = void (*)(PlanBuilder& builder, const Group& group);

void lower_elementwise(PlanBuilder& builder, const Group& group);
void lower_iota(PlanBuilder& builder, const Group& group);
void lower_random_bits(PlanBuilder& builder, const Group& group);
void lower_concat(PlanBuilder& builder, const Group& group);
void lower_update(PlanBuilder& builder, const Group& group);
void lower_pad(PlanBuilder& builder, const Group& group);
void lower_gather(PlanBuilder& builder, const Group& group);
void lower_scatter(PlanBuilder& builder, const Group& group);
void lower_argsort(PlanBuilder& builder, const Group& group);
void lower_cumulative(PlanBuilder& builder, const Group& group);
void lower_reduce(PlanBuilder& builder, const Group& group);
void lower_softmax(PlanBuilder& builder, const Group& group);
void lower_normalize(PlanBuilder& builder, const Group& group);

/// For a lowering that has computed and bound only the group's first `done` nodes, of which later
/// ones read just the last: a kernel for the others, if there are any.
void lower_rest(PlanBuilder& builder, const Group& group, size_t done = 1);

/// Any group, empty operands and all: on the CPU, between a download and an upload.
void lower_on_host(PlanBuilder& builder, const Group& group);

}  // namespace tercel::gpu
