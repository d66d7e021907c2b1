#include "ops/padding.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/builder/windows.h"
#include "ops/axes.h"

namespace tercel::ops {
namespace {

/// The position inside an axis that stands for each of `positions`.
Tensor folded(const Tensor& positions, int64_t extent, Extension extension) {
  if (extension == Extension::edge) return clip(positions, 0, extent - 1);
  if (extension == Extension::wrap) return remainder(positions, extent);
  const int64_t repeats_edge = extension == Extension::symmetric ? 1 : 0;
  const int64_t period = std::max<int64_t>(2 * (extent - 1 + repeats_edge), 1);
  const Tensor phase = remainder(positions, period);
  return minimum(phase, period - repeats_edge - phase);
}

/// `count` positions that continue `axis` of `x` at one end, as a view. They must not fold twice.
Tensor margin(const Tensor& x, int axis, int64_t count, bool at_start, Extension extension) {
  const int64_t extent = x.extent(axis);
  if (extension == Extension::wrap) return slice(x, axis, at_start ? extent - count : 0, count);
  if (extension == Extension::reflect)
    return slice(x, axis, at_start ? count : extent - 2, count, -1);
  if (extension == Extension::symmetric)
    return slice(x, axis, at_start ? count - 1 : extent - 1, count, -1);
  Shape shape = x.shape();
  shape[axis] = count;
  return broadcast_to(slice(x, axis, at_start ? 0 : extent - 1, 1), shape);
}

/// Blocks that are all views of `x`, so that a backend can write each element once.
Tensor with_margins(const Tensor& x, const Shape& before, const Shape& after, Extension extension,
                    int axis) {
  if (axis == x.rank()) return x;
  std::vector<Tensor> parts;
  const auto add = [&](const Tensor& part) {
    parts.push_back(with_margins(part, before, after, extension, axis + 1));
  };
  if (before[axis] > 0) add(margin(x, axis, before[axis], true, extension));
  add(x);
  if (after[axis] > 0) add(margin(x, axis, after[axis], false, extension));
  return concat(parts, axis);
}

Shape cropping(Shape amounts) {
  for (int64_t& amount : amounts) amount = std::min<int64_t>(amount, 0);
  return amounts;
}

}  // namespace

Tensor extend(const Tensor& x, const Shape& before, const Shape& after, Extension extension) {
  const Tensor unused = zero_of(x.dtype());
  const Shape shape = pad(x, before, after, unused).shape();
  Tensor result = pad(x, cropping(before), cropping(after), unused);
  Shape front = Shape::filled(x.rank(), 0);
  Shape back = front;
  int axes_in_blocks = 0;  // each of which triples their number
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = result.extent(axis);
    if (extent == shape[axis]) continue;
    require(extent > 0, "axis {} of {} has no elements to pad with", axis, x.shape());
    if (std::max(before[axis], after[axis]) < extent && ++axes_in_blocks <= 3) {
      front[axis] = before[axis];
      back[axis] = after[axis];
    } else {
      const Tensor positions = iota(shape[axis]) - std::max<int64_t>(before[axis], 0);
      result = take(result, folded(positions, extent, extension), axis);
    }
  }
  return with_margins(result, front, back, extension, 0);
}

Window with_same_padding(Window window, const Tensor& x, OddPadding odd) {
  check_window(window, x);
  for (int i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const int64_t extent = x.extent(i + 2);
    const int64_t needed = (ceil_div(extent, axis.stride) - 1) * axis.stride + axis.reach();
    const int64_t total = std::max<int64_t>(needed - extent, 0);
    axis.pad_before = share_before(total, odd);
    axis.pad_after = total - axis.pad_before;
  }
  return window;
}

Window with_overhang(Window window, const Tensor& x) {
  check_window(window, x);
  for (int i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const int64_t end = axis.pad_before + x.extent(i + 2);
    const int64_t room = end + axis.pad_after - axis.reach();
    require(room > -axis.stride, "a window that spans {} does not fit in axis {} of {}",
            axis.reach(), i + 2, x.shape());
    int64_t last = round_up(room, axis.stride);
    if (last >= end) last -= axis.stride;
    axis.pad_after = std::max<int64_t>(last + axis.reach() - end, 0);
  }
  return window;
}

}  // namespace tercel::ops
