// Kernels that merge the elements of each line.

#include <fmt/format.h>

#include <algorithm>

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/kernels/lines.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"
#include "reference/kernels.h"

namespace tercel::gpu {
namespace {

void define_merge(Step& step, const Lines& lines, Merge merge, DType stored) {
  const DType dtype = total_type(stored);
  step.define("neutral", neutral(merge, stored));
  step.define("merged", merged(merge, dtype, "total", "element"));
  step.define("gather", lines.gather(merge, dtype, "total"));
}

/// Into how many parts a line is cut first: so that no sum grows long enough to lose precision, and
/// so that a few long lines fill the device.
int64_t parts_for(const Lines& lines, const Traits& traits) {
  const bool fills_device = lines.count * lines.lanes >= int64_t{traits.compute_units} * 1024;
  const int64_t share = traits.is_processor || fills_device ? 1024 : 32;
  return ceil_div(lines.length, share * lines.lanes);
}

/// Merges each part of each line. Gives [lines, parts].
View reduce_parts(PlanBuilder& builder, const View& source, const Lines& whole, int64_t parts,
                  Merge merge) {
  const DType dtype = total_type(source.dtype);
  const View totals = builder.temporary(dtype, Layout::dense({whole.count, parts}, {1, 0}));
  Lines lines = whole;
  lines.count *= parts;
  lines.length = ceil_div(whole.length, parts);
  Step step(builder);
  step.write(totals, "totals");
  step.number(whole.count, "whole_count");
  step.number(whole.length, "whole_length");
  whole.define_element(step, source, dtype, "rest(line, whole_count)", "first + k");
  define_merge(step, lines, merge, source.dtype);
  lines.launch(step, "reduce", whole.count * whole.length, dtype, R"(
    const Index first = quotient(line, whole_count) * line_length;
    $type total = $neutral;
    $each {
      if (first + k >= whole_length) break;
      const $type element = $element;
      total = $merged;
    }
    $gather
    if (lane == 0 && length > 0) totals[line] = total;)");
  return totals;
}

}  // namespace

void lower_reduce(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::Reduce& reduce = *as<kind::Reduce>(x);
  const Merge merge = reference::merge_of(reduce.function);
  const DType dtype = total_type(x.dtype());
  const Traits& traits = builder.traits();
  View source = builder.view(input_of(x));
  const Lines whole(source.layout, reduce.axes, traits);
  const View result = builder.result_near(group.result(), source.layout.order());
  Lines lines = whole;
  for (int64_t parts = 0; (parts = parts_for(lines, traits)) > 1;) {
    source = reduce_parts(builder, source, lines, parts, merge);
    lines = Lines(source.layout, {1}, traits);
  }

  Step step(builder);
  lines.define_element(step, source, dtype, "line", "k");
  define_merge(step, lines, merge, x.dtype());
  const std::string total = reduce.function == ReduceFunction::mean
                                ? fmt::format("(total / ($type){})", step.number(whole.length))
                                : "total";
  step.define("store", store_through_tail(step, group, result, {{whole.across, "line"}},
                                          converted(dtype, x.dtype(), total)));
  lines.launch(step, "reduce", lines.count * lines.length, dtype, R"(
    $type total = $neutral;
    $each {
      const $type element = $element;
      total = $merged;
    }
    $gather
    if (lane == 0 && length > 0) $store)");
}

// Each lane takes a stretch of the line, and starts from the totals of the stretches before it.
void lower_cumulative(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const auto [axis, merge] = *as<kind::Cumulative>(x);
  const DType dtype = total_type(x.dtype());
  const View source = builder.view(input_of(x));
  const View result = builder.result_near(x, source.layout.order());
  const Lines lines(source.layout, {axis}, builder.traits());
  Step step(builder);
  lines.define_element(step, source, dtype, "line", "k");
  define_merge(step, lines, merge, x.dtype());
  step.number(ceil_div(lines.length, lines.lanes), "stretch");
  step.define("store",
              store_through_tail(step, group, result, {{lines.across, "line"}, {lines.along, "k"}},
                                 converted(dtype, x.dtype(), "total")));
  lines.launch(step, "cumulative", x.size(), dtype, R"(
    const Index first = lane * stretch, last = first + stretch < length ? first + stretch : length;
    $type total = $neutral;
#if $lanes > 1
    for (Index k = first; k < last; ++k) {
      const $type element = $element;
      total = $merged;
    }
    shares[ITEM] = total;
    BARRIER();
    total = $neutral;
    for (int earlier = 0; earlier < lane; ++earlier) {
      const $type element = shares[ITEM - lane + earlier];
      total = $merged;
    }
#endif
    for (Index k = first; k < last; ++k) {
      const $type element = $element;
      total = $merged;
      $store
    })");
}

}  // namespace tercel::gpu
