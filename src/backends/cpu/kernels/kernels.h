#pragma once

// Each function lowers one group: it chooses the layouts, binds the result and emits the kernels.
// No operand and no result is empty. Those from `lower_matmul` on take f32 alone, or quantized
// layers.

#include "backends/cpu/plan_builder.h"

namespace tercel::cpu {

/// Any group at all, slowly, unless it is a node that brings a kernel of its own.
void lower_on_reference(PlanBuilder& builder, const Group& group);

void lower_elementwise(PlanBuilder& builder, const Group& group);
void lower_concat(PlanBuilder& builder, const Group& group);
void lower_update(PlanBuilder& builder, const Group& group);
void lower_pad(PlanBuilder& builder, const Group& group);
void lower_gather(PlanBuilder& builder, const Group& group);
void lower_scatter(PlanBuilder& builder, const Group& group);
void lower_argsort(PlanBuilder& builder, const Group& group);
void lower_cumulative(PlanBuilder& builder, const Group& group);
void lower_reduce(PlanBuilder& builder, const Group& group);
void lower_pool(PlanBuilder& builder, const Group& group);
void lower_random_bits(PlanBuilder& builder, const Group& group);
void lower_double_matmul(PlanBuilder& builder, const Group& group);

void lower_matmul(PlanBuilder& builder, const Group& group);
void lower_block_matmul(PlanBuilder& builder, const Group& group);
void lower_conv(PlanBuilder& builder, const Group& group);
void lower_blend(PlanBuilder& builder, const Group& group);
void lower_softmax(PlanBuilder& builder, const Group& group);
void lower_normalize(PlanBuilder& builder, const Group& group);
void lower_attention(PlanBuilder& builder, const Group& group);
void lower_recurrent(PlanBuilder& builder, const Group& group);
void lower_unpool(PlanBuilder& builder, const Group& group);
void lower_correlate(PlanBuilder& builder, const Group& group);
void lower_normalize_slope(PlanBuilder& builder, const Group& group);
void lower_attention_slopes(PlanBuilder& builder, const Group& group);

bool is_depthwise(const Tensor& conv);
/// Whether its groups have so few outputs that it is best computed like a depthwise one.
bool has_narrow_groups(const Tensor& conv, const Routines& routines);
/// Whether `first` is a 1x1 convolution that can be computed inside the depthwise one after it.
bool feeds_depthwise(const Graph& graph, const Routines& routines, const Group& first,
                     const Group& second);
void lower_depthwise(PlanBuilder& builder, const Group& group, const Group* feeder);

// These return false, with nothing done, if the general form is quicker.
bool lower_thin_matmul(PlanBuilder& builder, const Group& group);
bool lower_winograd(PlanBuilder& builder, const Group& group);

}  // namespace tercel::cpu
