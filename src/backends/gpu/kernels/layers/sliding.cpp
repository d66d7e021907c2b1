// Windows that slide over each channel, or each few, apart: depthwise convolutions and pools.

#include <fmt/format.h>

#include "backends/gpu/kernels/layers/lowerings.h"
#include "backends/gpu/kernels/layers/operands.h"
#include "backends/gpu/kernels/layers/spots.h"
#include "backends/gpu/kernels/layers/vector_tail.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/expressions.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

using fmt::format;

View with_channels_last(PlanBuilder& builder, const View& images) {
  const Layout& layout = images.layout;
  return layout.is_contiguous_along(1) ? images
                                       : builder.dense(images, channels_last(layout.rank()));
}

void define_window(Step& step, const View& images, const Window& window, const Shape& pooled) {
  const int rank = pooled.size();
  define_spots(step, images.layout.permuted(place_axes(rank)), window, pooled.range(2, rank));
}

/// The body leaves in the vector `total` the anchor's elements at `row`, from `channel` on. On a
/// GPU a work-item has one element, and on a processor all the channels of a place, where the last
/// vector overlaps the one before.
void launch_places(Step& step, const Group& group, std::string_view name, DType sum, int lanes,
                   std::string_view body) {
  PlanBuilder& builder = step.builder();
  const Tensor& x = group.anchor();
  const View result = builder.result_near(group.result(), channels_last(x.rank()));
  step.number(x.extent(1), "channels");
  step.define("body", body);
  const std::vector<Coordinate> at{{place_axes(x.rank()), "row"}, {{1}, "column"}};
  step.define("store", store_lanes_through_tail(step, group, result, at, 1, sum, lanes));
  if (!uses_vectors(builder.traits())) {
    step.launch_each(name, flop_count(x), x.size(), R"(
    const Index row = quotient(i, channels), channel = rest(i, channels), first = channel, count = 1;
    $body
    $store)");
    return;
  }
  step.launch(name, flop_count(x), {x.size() / x.extent(1), 1}, R"(
    const Index row = GROUP;
    for (Index next = 0; next < channels; next += LANES) {
      const Index channel = LEAST(next, channels - LANES), first = channel, count = LANES;
      $body
      $store
    })");
}

/// For each element of a pool of dense channels-last images, the offset of the place of its first
/// largest element, or -1.
View find_winners(PlanBuilder& builder, const View& images, const Window& window,
                  const Shape& pooled) {
  const View winners =
      builder.temporary(DType::i64, Layout::dense(pooled, channels_last(pooled.size())));
  Step step(builder);
  define_vectors(step, working_type(images.dtype), 1);
  define_window(step, images, window, pooled);
  step.read(images, "a");
  step.write(winners, "winners");
  step.number(pooled[1], "channels");
  step.define("element",
              widened(images.dtype, working_type(images.dtype), "a[$offset + rest(i, channels)]"));
  step.launch_each("find largest", 0, element_count(pooled), R"(
    const Index row = quotient(i, channels);
    const Spot place = $place;
    Index winner = -1;
    $sum largest = 0;
    $each_tap {
      const Spot tap = $counted_tap;
      if (!$is_inside) continue;
      const $sum element = $element;
      if (winner < 0 || (largest == largest && !(element <= largest))) {
        winner = $offset;
        largest = element;
      }
    }
    winners[i] = winner;)");
  return winners;
}

}  // namespace

void lower_direct_conv(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::Conv& conv = *as_conv(x);
  const DType sum = sum_type(x.dtype());
  Inputs a(builder, x);
  a.values = with_channels_last(builder, a.values);
  // [taps..., channels of a group, features]
  const View weights =
      builder.dense(weights_of(builder, x), with_innermost(axis_range(0, x.rank()), {1, 0}));
  const int64_t group_channels = input_of(x, 1).extent(1);
  const bool is_depthwise = group_channels == 1 && x.extent(1) == conv.groups;

  Step step(builder);
  const int lanes = is_depthwise ? lanes_for(builder.traits(), sum, x.extent(1)) : 1;
  define_vectors(step, sum, lanes);
  define_window(step, a.values, conv.window, x.shape());
  a.declare(step, sum);
  step.read(weights, "b");
  step.define("weight", widened(weights.dtype, sum, "LOAD(b + w)"));
  step.define("group_channels", is_depthwise ? "1" : step.number(group_channels));
  step.define("group_features", is_depthwise ? "1" : step.number(x.extent(1) / conv.groups));
  launch_places(step, group, "depthwise", sum, lanes, R"(
    const Spot place = $place;
    const Index first_input = quotient(channel, $group_features) * $group_channels;
    Index w = channel;
    Vector total = 0;
    $each_tap {
      const Spot tap = $counted_tap;
      for (Index k = 0; k < $group_channels; ++k, w += channels) {
        VECTOR($a_type) element = $a_padding;
        if ($is_inside) element = LOAD(a + ($offset + first_input + k));
        total = multiply_add($input, $weight, total);
      }
    })");
}

void lower_pool(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const kind::Pool& pool = *as<kind::Pool>(x);
  const Merge merge = pool.function == kind::Pool::Function::sum ? Merge::add : Merge::maximum;
  const DType dtype = working_type(x.dtype());
  const View images = with_channels_last(builder, builder.view(input_of(x)));
  Step step(builder);
  const int lanes = is_float(dtype) ? lanes_for(builder.traits(), dtype, x.extent(1)) : 1;
  define_vectors(step, dtype, lanes);
  define_window(step, images, pool.window, x.shape());
  step.read(images, "a");
  step.define("neutral", neutral(merge, x.dtype()));
  step.define("element", widened(x.dtype(), dtype, "LOAD(a + ($offset + channel))"));
  step.define("merged", merged(merge, dtype, "total", "element"));
  launch_places(step, group, "pool", dtype, lanes, R"(
    const Spot place = $place;
    Vector total = $neutral;
    $each_tap {
      const Spot tap = $counted_tap;
      if (!$is_inside) continue;
      const Vector element = $element;
      total = $merged;
    })");
}

// Each element looks for the windows that chose it, so no two work-items add to the same one.
void lower_unpool(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const Window& window = as<kind::Unpool>(x)->window;
  const DType dtype = working_type(x.dtype());
  const View images = builder.dense(builder.view(input_of(x)), channels_last(x.rank()));
  const View values = builder.dense(builder.view(input_of(x, 1)), channels_last(x.rank()));
  const View winners = find_winners(builder, images, window, values.layout.shape);
  Step step(builder);
  define_vectors(step, dtype, 1);
  define_window(step, images, window, values.layout.shape);
  step.read(winners, "winners");
  step.read(values, "pooled");
  step.define("pooled", widened(x.dtype(), dtype, "pooled[at]"));
  // On each axis, `start` is where a window would start in the padded image, if its `tap` were
  // here.
  std::string windows;
  std::string index = "row";
  for (int i = window.size() - 1; i >= 0; --i) {
    windows.insert(0, format(R"(
    for (Index here{0} = rest({1}, extent{0}) + before{0}, past{0} = here{0} - (places{0} - 1) * stride{0},
               tap{0} = past{0} > 0 ? quotient(past{0} - 1, dilation{0}) + 1 : 0,
               start{0} = here{0} - tap{0} * dilation{0};
         tap{0} < size{0} && start{0} >= 0; ++tap{0}, start{0} -= dilation{0})
    if (rest(start{0}, stride{0}) == 0))",
                             i, index));
    index = format("quotient({}, extent{})", index, i);
  }
  for (int i = 0; i < window.size(); ++i) {
    index = format("({1} * places{0} + quotient(start{0}, stride{0}))", i, index);
  }
  step.define("each_window", windows);
  step.define("window", index);
  launch_places(step, group, "unpool", dtype, 1, R"(
    $sum total = 0;
    $each_window {
      const Index at = $window * channels + channel;
      if (winners[at] == row * channels) total += $pooled;
    })");
}

}  // namespace tercel::gpu
