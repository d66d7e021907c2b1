// Softmax and layer norm: kernels that take each line to a line.

#include "backends/gpu/kernels/kernels.h"
#include "backends/gpu/kernels/lines.h"
#include "backends/gpu/source/expressions.h"
#include "backends/gpu/source/tail.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

/// Defines "$element" and "$store", for a kernel that takes each line to a line of `value`s.
Lines map_lines(Step& step, const Group& group, const Axes& axes, std::string_view value) {
  PlanBuilder& builder = step.builder();
  const Tensor& x = group.anchor();
  const View source = builder.view(input_of(x));
  const View result = builder.result_near(group.result(), source.layout.order());
  const DType dtype = working_type(x.dtype());
  Lines lines(source.layout, axes, builder.traits());
  lines.define_element(step, source, dtype, "line", "k");
  step.define("store",
              store_through_tail(step, group, result, {{lines.across, "line"}, {lines.along, "k"}},
                                 converted(dtype, x.dtype(), value)));
  return lines;
}

}  // namespace

void lower_softmax(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const auto [axis, logarithm] = *as<kind::Softmax>(x);
  const DType dtype = working_type(x.dtype());
  Step step(builder);
  const Lines lines =
      map_lines(step, group, {axis},
                logarithm ? "$element - largest - log(total)" : "exp($element - largest) / total");
  step.define("gather_largest", lines.gather(Merge::maximum, dtype, "largest"));
  step.define("gather_total", lines.gather(Merge::add, dtype, "total"));
  lines.launch(step, "softmax", flop_count(x), dtype, R"(
    $type largest = -INFINITY, total = 0;
    $each largest = fmax(largest, $element);
    $gather_largest
    $each total += exp($element - largest);
    $gather_total
    $each $store)");
}

// The second mean takes out the rounding of the first, as in the spelling.
void lower_normalize(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::Normalize& norm = *as<kind::Normalize>(x);
  const DType dtype = working_type(x.dtype());
  Step step(builder);
  const Lines lines = map_lines(step, group, axis_range(x.rank() - norm.axis_count, x.rank()),
                                "($element - mean - excess) * scale");
  step.value(Array::scalar(dtype, norm.epsilon), "epsilon");
  step.define("centered", int64_t{norm.centered});
  for (const std::string total : {"mean", "excess", "squares"}) {
    step.define("gather_" + total, lines.gather(Merge::add, dtype, total));
  }
  lines.launch(step, "normalize", flop_count(x), dtype, R"(
    $type mean = 0, excess = 0, squares = 0;
#if $centered
    $each mean += $element;
    $gather_mean
    mean /= line_length;
    $each excess += $element - mean;
    $gather_excess
    excess /= line_length;
#endif
    $each {
      const $type deviation = $element - mean - excess;
      squares = fma(deviation, deviation, squares);
    }
    $gather_squares
    const $type scale = 1 / sqrt(squares / line_length + epsilon);
    $each $store)");
}

}  // namespace tercel::gpu
