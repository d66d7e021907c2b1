#include "backends/cpu/lower.h"

#include <algorithm>

#include "backends/cpu/kernels/kernels.h"

namespace tercel::cpu {
namespace {

using Lowering = void (*)(PlanBuilder&, const Group&);

Lowering lowering_for(const Tensor& x) {
  if (std::ranges::any_of(inputs_of(x), [](const Tensor& input) { return input.size() == 0; })) {
    return lower_on_reference;
  }
  if (is_elementwise(x)) return lower_elementwise;
  if (is<kind::Concat>(x)) return lower_concat;
  if (is<kind::Update>(x)) return lower_update;
  if (is<kind::Pad>(x)) return lower_pad;
  if (is<kind::Gather>(x)) return lower_gather;
  if (is<kind::Scatter>(x)) return lower_scatter;
  if (is<kind::ArgSort>(x)) return lower_argsort;
  if (is<kind::Cumulative>(x)) return lower_cumulative;
  if (is<kind::RandomBits>(x)) return lower_random_bits;
  if (is_narrow_float(x.dtype())) return lower_on_reference;
  if (is<kind::Reduce>(x)) return lower_reduce;
  if (is<kind::Pool>(x)) return lower_pool;
  if (is<kind::QuantizedMatMul>(x)) return lower_matmul;
  if (is<kind::QuantizedConv>(x)) return lower_conv;
  if (is<kind::MatMul>(x) && x.dtype() == DType::f64) return lower_double_matmul;
  if (x.dtype() != DType::f32) return lower_on_reference;
  if (is<kind::MatMul>(x)) return lower_matmul;
  if (is<kind::BlockMatMul>(x)) return lower_block_matmul;
  if (is<kind::Conv>(x)) return lower_conv;
  if (is<kind::Blend>(x)) return lower_blend;
  if (is<kind::Softmax>(x)) return lower_softmax;
  if (is<kind::Normalize>(x)) return lower_normalize;
  if (is<kind::Attention>(x)) return lower_attention;
  if (is<kind::Lstm, kind::Gru>(x)) return lower_recurrent;
  if (is<kind::Unpool>(x)) return lower_unpool;
  if (is<kind::Correlate>(x)) return lower_correlate;
  if (is<kind::NormalizeSlope>(x)) return lower_normalize_slope;
  if (is<kind::AttentionSlopes>(x)) return lower_attention_slopes;
  return lower_on_reference;
}

}  // namespace

CpuPlan::Parts lower(const Graph& graph, Folding folding, const Target& target) {
  const Schedule schedule = make_schedule(graph, folding, target.fuses);
  PlanBuilder builder(graph, schedule, target);
  for (size_t index = 0; index < schedule.groups.size(); ++index) {
    const Group& group = schedule.groups[index];
    if (builder.lower_if_idle(group)) continue;
    if (target.fuses && index + 1 < schedule.groups.size() &&
        feeds_depthwise(graph, *target.routines, group, schedule.groups[index + 1])) {
      const Group& depthwise = schedule.groups[++index];
      builder.describe(label_of(group) + "; " + label_of(depthwise));
      lower_depthwise(builder, depthwise, &group);
    } else {
      builder.describe(label_of(group));
      lowering_for(group.anchor())(builder, group);
    }
  }
  return std::move(builder).finish();
}

}  // namespace tercel::cpu
