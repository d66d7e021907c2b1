// Kernels in which each element depends only on its own position.

#include <algorithm>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/source/tail.h"
#include "graph/labels.h"
#include "reference/philox.h"

namespace tercel::gpu {
namespace {

/// That of the first operand which is as large as the result, so that both are read in step.
Axes order_for(const PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  for (const Tensor& operand : operands_of(group.nodes)) {
    if (operand.shape() == x.shape() && !is_constant(operand) && !is<kind::Broadcast>(operand)) {
      return builder.view(operand).layout.order();
    }
  }
  return axis_range(0, x.rank());
}

}  // namespace

void lower_elementwise(PlanBuilder& builder, const Group& group) {
  if (group.nodes.size() > 1 && !fits_one_kernel(group.nodes)) {
    for (const Tensor& x : group.nodes) lower_elementwise(builder, {{x}});
    return;
  }
  const Tensor& x = group.result();
  const View result = builder.result_near(x, order_for(builder, group));
  int64_t flops = 0;
  for (const Tensor& node : group.nodes) flops += flop_count(node);
  Step step(builder);
  step.launch_each("elementwise", flops, x.size(),
                   store_through_tail(step, group, result, {{result.layout.order(), "i"}}, {}));
}

void lower_rest(PlanBuilder& builder, const Group& group, size_t done) {
  if (done == group.nodes.size()) return;
  const std::span rest = std::span(group.nodes).subspan(done);
  lower_elementwise(builder, {{rest.begin(), rest.end()}});
}

void lower_iota(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  Step step(builder);
  step.write(builder.result(x, axis_range(0, x.rank())), "result");
  step.launch_each("iota", 0, x.size(), "result[i] = i;");
}

// The stream of reference/philox.h, a block to each work-item.
void lower_random_bits(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.result();
  const View key = builder.row_major(builder.view(input_of(x)));
  Step step(builder);
  step.read(key, "key");
  step.write(builder.result(x, axis_range(0, x.rank())), "result");
  step.number(x.size(), "size");
  step.define("rounds", philox::rounds);
  step.define("first_multiplier", philox::multipliers[0]);
  step.define("second_multiplier", philox::multipliers[1]);
  step.define("first_step", philox::key_steps[0]);
  step.define("second_step", philox::key_steps[1]);
  step.launch_each("random", 0, ceil_div(x.size(), philox::block_words), R"(
    u32 words[4] = {(u32)i, (u32)((u64)i >> 32), (u32)key[1], (u32)(key[1] >> 32)};
    u32 low_key = (u32)key[0], high_key = (u32)(key[0] >> 32);
    for (int turn = 0; turn < $rounds; ++turn) {
      const u32 first = words[0], second = words[2];
      words[0] = high_product((u32)$second_multiplier, second) ^ words[1] ^ low_key;
      words[1] = (u32)$second_multiplier * second;
      words[2] = high_product((u32)$first_multiplier, first) ^ words[3] ^ high_key;
      words[3] = (u32)$first_multiplier * first;
      low_key += (u32)$first_step;
      high_key += (u32)$second_step;
    }
    for (int k = 0; k < 4; ++k) {
      if (4 * i + k < size) result[4 * i + k] = words[k];
    })");
}

}  // namespace tercel::gpu
