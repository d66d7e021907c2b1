#include <limits>

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/operators/windows.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"
#include "ops/padding.h"
#include "ops/pooling.h"
#include "tercel/nn_functions.h"

namespace tercel::openvino {
namespace {

Window pool_padding(const Call& call) {
  return padded_window(call, call.input(0), Shape(integers(call, "kernel")));
}

bool rounds_up(const Call& call) {
  return mode<bool>(call, "rounding_type",
                    {{"floor", false}, {"ceil", true}, {"ceil_torch", true}});
}

Window pool_window(const Call& call) {
  return rounds_up(call) ? ops::with_overhang(pool_padding(call), call.input(0))
                         : pool_padding(call);
}

/// "ceil", unlike "ceil_torch", keeps a last place that lies beyond the input. It holds `value`.
Tensor with_empty_places(const Call& call, Tensor y, double value) {
  if (!rounds_up(call) || word(call, "rounding_type") != "ceil") return y;
  for (int axis = 2; const WindowAxis& along : pool_padding(call)) {
    const int64_t room =
        along.pad_before + call.input(0).extent(axis) + along.pad_after - along.reach();
    y = ops::pad_axis(y, axis, 0, ceil_div(room, along.stride) + 1 - y.extent(axis),
                      scalar(y.dtype(), value));
    ++axis;
  }
  return y;
}

Tensor average_pool(const Call& call) {
  const bool excludes = is_set(call, "exclude-pad", is_set(call, "exclude_pad"));
  const Window counted = excludes ? Window() : pool_padding(call);
  return with_empty_places(call, ops::average_pool(call.input(0), pool_window(call), counted), 0);
}

/// Row-major `offsets` into `x`, counted from the start of `axis`.
Tensor within_axis(const Call& call, const Tensor& offsets, int64_t axis) {
  const Tensor& x = call.input(0);
  const int64_t period = element_count(x.shape().range(resolve_axis(axis, x.rank()), x.rank()));
  return cast(remainder(offsets, period), element_type(call, "index_element_type", DType::i64));
}

std::vector<Tensor> maximum_pool(const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = pool_window(call);
  const Tensor y =
      with_empty_places(call, max_pool(x, window), std::numeric_limits<float>::lowest());
  if (!call.wants_output(1)) return {y};
  const Tensor offsets = within_axis(call, max_pool_offsets(x, window), integer(call, "axis", 0));
  return {y, with_empty_places(call, offsets, 0)};
}

Shape pooled_extents(const Call& call) {
  const Shape extents(call.integers(1));
  require(extents.size() == call.input(0).rank() - 2, "it cannot pool its input to {}", extents);
  return extents;
}

Tensor adaptive_average_pool(const Call& call) {
  return nn::adaptive_average_pool(call.input(0), pooled_extents(call));
}

std::vector<Tensor> adaptive_maximum_pool(const Call& call) {
  return {nn::adaptive_max_pool(call.input(0), pooled_extents(call))};
}

}  // namespace

Family pool_operators() {
  return {
      {"AdaptiveAvgPool", adaptive_average_pool},
      {"AdaptiveMaxPool", adaptive_maximum_pool},
      {"AvgPool", average_pool},
      {"MaxPool", maximum_pool},
  };
}

}  // namespace tercel::openvino
