#include "backends/gpu/lower.h"

#include <algorithm>

#include "backends/gpu/kernels/custom.h"
#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/kernels/layers.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"
#include "graph/spellings.h"

namespace tercel::gpu {
namespace {

Lowering lowering_for(const Tensor& x, const Traits& traits) {
  if (is_elementwise(x)) return lower_elementwise;
  if (is<kind::Iota>(x)) return lower_iota;
  if (is<kind::RandomBits>(x)) return lower_random_bits;
  if (is<kind::Concat>(x)) return lower_concat;
  if (is<kind::Update>(x)) return lower_update;
  if (is<kind::Pad>(x)) return lower_pad;
  if (is<kind::Gather>(x)) return lower_gather;
  if (is<kind::Scatter>(x)) return lower_scatter;
  if (is<kind::ArgSort>(x)) return lower_argsort;
  if (is<kind::Cumulative>(x)) return lower_cumulative;
  if (is<kind::Reduce>(x)) return lower_reduce;
  if (is<kind::Softmax>(x)) return lower_softmax;
  if (is<kind::Normalize>(x)) return lower_normalize;
  if (const auto* custom = as<kind::Custom>(x))
    return runs_on(traits, *custom->kernel) ? lower_custom : nullptr;
  return layer_lowering(x);
}

bool takes_tail(const Tensor& x) {
  return is<kind::Gather, kind::Pad, kind::Reduce, kind::Softmax, kind::Normalize>(x) ||
         layer_takes_tail(x);
}

/// Whether no kernel could run `x`, whatever its kind.
bool is_beyond_device(const Tensor& x, const Traits& traits) {
  const auto is_unfit = [&](const Tensor& y) {
    return y.size() == 0 || (y.dtype() == DType::f64 && !traits.has_f64);
  };
  return is_unfit(x) || std::ranges::any_of(inputs_of(x), is_unfit) || !has_expression(x);
}

Graph with_spellings(const Graph& graph, const Traits& traits) {
  const auto lacks_kernel = [&](const Tensor& x) {
    return is_fused(x) && !is_constant(x) && lowering_for(x, traits) == nullptr;
  };
  if (std::ranges::none_of(graph.nodes(), lacks_kernel)) return graph;
  return transform(graph, [&](const Tensor& x, int) { return lacks_kernel(x) ? spell_out(x) : x; });
}

}  // namespace

GpuPlan::Parts lower(const Graph& graph, const Target& target) {
  const Graph spelled = with_spellings(graph, target.traits);
  Schedule schedule = make_schedule(spelled, Folding::all, target.options.host.fuses);
  if (target.options.host.fuses) attach_tails(spelled, schedule, takes_tail);
  PlanBuilder builder(spelled, schedule, target);
  for (const Group& group : schedule.groups) {
    if (builder.lower_if_idle(group)) continue;
    builder.describe(label_of(group));
    const Lowering lowering = lowering_for(group.anchor(), target.traits);
    const auto is_beyond = [&](const Tensor& x) { return is_beyond_device(x, target.traits); };
    if (lowering == nullptr || std::ranges::any_of(group.nodes, is_beyond)) {
      lower_on_host(builder, group);
    } else if (!target.device.driver().lower(builder, group)) {
      lowering(builder, group);
    }
  }
  return std::move(builder).finish();
}

}  // namespace tercel::gpu
