#pragma once

#include "backends/gpu/plan_builder.h"

namespace tercel::gpu {

void lower_matmul(PlanBuilder& builder, const Group& group);
void lower_conv(PlanBuilder& builder, const Group& group);
/// A convolution whose groups are too narrow for a product, as a depthwise one's are.
void lower_direct_conv(PlanBuilder& builder, const Group& group);
void lower_pool(PlanBuilder& builder, const Group& group);
void lower_unpool(PlanBuilder& builder, const Group& group);
void lower_recurrent(PlanBuilder& builder, const Group& group);

bool suits_block_matmul(const Tensor& x);
void lower_block_matmul(PlanBuilder& builder, const Group& group);

bool suits_attention(const Tensor& x);
void lower_attention(PlanBuilder& builder, const Group& group);

}  // namespace tercel::gpu
