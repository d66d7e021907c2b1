// Outputs that lie a stride apart, a phase, are all made from the same taps. So each phase is a
// plain convolution with those taps reversed, and the phases are then interleaved.

#include "ops/conv_transpose.h"

#include <numeric>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

constexpr int64_t most_phases = int64_t{1} << 16;

/// A stride-1 convolution, settled for as many spatial axes as `window` has so far.
struct Phase {
  Tensor x;
  Tensor weights;
  Window window;
  Shape shape;  ///< Of the result.
};

/// Narrows `phase` to the outputs `offset`, `offset + stride`, ... of its next axis. False if no
/// element of the input reaches them.
bool narrow(Phase& phase, const WindowAxis& along, int64_t offset) {
  const int axis = phase.window.size() + 2;
  const int64_t common = std::gcd(along.stride, along.dilation);
  const int64_t tap_step = along.stride / common;
  const auto distance = [&](int64_t tap) {
    return tap * along.dilation - along.pad_before - offset;
  };
  int64_t last_tap = along.size - 1;
  const int64_t lowest = std::max<int64_t>(along.size - tap_step, 0);
  while (last_tap >= lowest && distance(last_tap) % along.stride != 0) --last_tap;
  if (last_tap < lowest) return false;

  WindowAxis taps{.size = last_tap / tap_step + 1, .dilation = along.dilation / common};
  const int64_t first = -distance(last_tap) / along.stride;
  const int64_t end = first + phase.shape[axis] - 1 + taps.reach();
  taps.pad_before = std::max<int64_t>(-first, 0);
  taps.pad_after = std::max<int64_t>(end - phase.x.extent(axis), 0);
  const int64_t used = end - first - taps.pad_before - taps.pad_after;
  if (used <= 0) return false;

  phase.x = slice(phase.x, axis, first + taps.pad_before, used);
  phase.weights = slice(phase.weights, axis, last_tap, taps.size, -tap_step);
  phase.window.push_back(taps);
  return true;
}

Tensor interleaved(const Phase& whole, const Window& window, int64_t groups) {
  if (whole.window.size() == window.size())
    return conv(whole.x, whole.weights, whole.window, groups);
  const WindowAxis& along = window[whole.window.size()];
  const int axis = whole.window.size() + 2;
  const int64_t extent = whole.shape[axis];
  std::vector<Tensor> parts;
  for (int64_t offset = 0; offset < std::min(along.stride, extent); ++offset) {
    Phase phase = whole;
    phase.shape[axis] = ceil_div(extent, along.stride);
    parts.push_back(narrow(phase, along, offset) ? interleaved(phase, window, groups)
                                                 : full(whole.x.dtype(), phase.shape, 0));
  }
  return slice(merge_axes(stack(parts, axis + 1), axis, axis + 2), axis, 0, extent);
}

/// Whether every phase has as many taps, which then lie on the same inputs.
bool has_even_phases(const WindowAxis& axis, int64_t extent, int64_t wanted) {
  const int64_t made = (extent - 1) * axis.stride + axis.size;
  return axis.dilation == 1 && axis.size % axis.stride == 0 && axis.pad_before + wanted <= made;
}

/// One convolution, with a set of channels for each phase. Where channels lie innermost, its result
/// is interleaved along the last axis already.
Tensor all_phases_at_once(const Tensor& x, Tensor filters, const Window& window,
                          const Shape& shape) {
  const int count = window.size();
  Window taps;
  Shape phased{x.extent(0)};  // [batch, phases..., channels, positions...]
  Axes filter_order;
  Axes order{0, count + 1};
  for (int i = count - 1; i >= 0; --i) {
    const int64_t size = window[i].size / window[i].stride;
    filters = flip(split_axis(filters, i + 2, size), i + 2);
    taps.insert(0, {.size = size, .pad_before = size - 1, .pad_after = size - 1});
  }
  for (int i = 0; i < count; ++i) filter_order.push_back(2 * i + 3);
  filter_order.push_back(0);
  filter_order.push_back(1);
  for (int i = 0; i < count; ++i) {
    filter_order.push_back(2 * i + 2);
    phased.push_back(window[i].stride);
    order.push_back(count + 2 + i);
    order.push_back(1 + i);
  }
  Tensor y = conv(x, merge_axes(permute_dims(filters, filter_order), 0, count + 1), taps);
  phased.push_back(shape[1]);
  for (int i = 0; i < count; ++i) phased.push_back(y.extent(i + 2));
  y = permute_dims(reshape(y, phased), order);
  for (int i = 0; i < count; ++i) y = merge_axes(y, i + 2, i + 4);
  for (int i = 0; i < count; ++i) y = slice(y, i + 2, window[i].pad_before, shape[i + 2]);
  return y;
}

}  // namespace

Tensor conv_transpose(const Tensor& x, const Tensor& weights, const Window& window,
                      const Shape& extents, int64_t groups) {
  check_window(window, x);
  require(weights.rank() == x.rank() && weights.extent(0) == x.extent(1),
          "weights of {} do not fit an input of shape {}", weights.shape(), x.shape());
  const Tensor filters = merge_axes(swap_axes(split_axis(weights, 0, groups), 1, 2), 0, 2);
  Shape shape{x.extent(0), filters.extent(0)};
  Shape phases;
  for (int i = 0; i < window.size(); ++i) {
    require(extents.size() == window.size() && window[i].size == weights.extent(i + 2),
            "weights of {} and the extents {} do not fit a window of size {} on axis {}",
            weights.shape(), extents, window[i].size, i + 2);
    shape.push_back(extents[i]);
    phases.push_back(std::min(window[i].stride, extents[i]));
  }
  if (element_count(shape) == 0 || x.size() == 0) return full(x.dtype(), shape, 0);
  if (element_count(phases) > most_phases) {
    fail(ErrorCode::unsupported, "the strides {} of a transposed convolution multiply to over {}",
         phases, most_phases);
  }
  bool is_even = groups == 1 && element_count(phases) > 1;
  for (int i = 0; i < window.size(); ++i)
    is_even = is_even && has_even_phases(window[i], x.extent(i + 2), extents[i]);
  return is_even ? all_phases_at_once(x, filters, window, shape)
                 : interleaved({x, filters, {}, shape}, window, groups);
}

}  // namespace tercel::ops
