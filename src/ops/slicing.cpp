#include "ops/slicing.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/shapes.h"
#include "ops/axes.h"

namespace tercel::ops {

Stretch stretch_of(std::optional<int64_t> start, std::optional<int64_t> stop, int64_t step,
                   int64_t extent) {
  require(step != 0, "the step of a slice cannot be 0");
  step = std::clamp(step, -extent - 1, extent + 1);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + extent;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, lowest, highest) : otherwise;
  };
  const int64_t first = bound(start, step > 0 ? lowest : highest);
  const int64_t last = bound(stop, step > 0 ? highest : lowest);
  const int64_t distance = std::max<int64_t>(step > 0 ? last - first : first - last, 0);
  return {first, ceil_div(distance, std::abs(step)), step};
}

Tensor slice_range(const Tensor& x, int64_t axis, std::optional<int64_t> start,
                   std::optional<int64_t> stop, int64_t step) {
  const Stretch stretch = stretch_of(start, stop, step, x.extent(axis));
  return slice(x, axis, stretch.start, stretch.count, stretch.step);
}

int64_t resolve_position(int64_t position, int64_t extent) {
  require(position >= -extent && position < extent, "index {} is outside an axis of length {}",
          position, extent);
  return position < 0 ? position + extent : position;
}

Tensor strided_slice(const Tensor& x, const StridedSlice& key) {
  const int64_t count = std::ssize(key.begin);
  require(std::ssize(key.end) == count && std::ssize(key.strides) == count && count < 64,
          "a slice cannot have {} starts, {} stops and {} steps", count, key.end.size(),
          key.strides.size());
  const auto marks = [](int64_t mask, int64_t entry) { return (mask >> entry & 1) != 0; };
  int64_t spare = x.rank();
  for (int64_t i = 0; i < count; ++i)
    spare -= marks(key.ellipsis_mask | key.new_axis_mask, i) ? 0 : 1;
  require(spare >= 0, "{} indices are too many for the shape {}", x.rank() - spare, x.shape());

  Tensor part = x;
  Shape shape;
  int axis = 0;
  bool has_ellipsis = false;
  for (int64_t i = 0; i < count; ++i) {
    if (marks(key.ellipsis_mask, i)) {
      require(!std::exchange(has_ellipsis, true), "a slice can have only one ellipsis");
      for (; spare > 0; --spare) shape.push_back(x.extent(axis++));
    } else if (marks(key.new_axis_mask, i)) {
      shape.push_back(1);
    } else if (marks(key.shrink_mask, i)) {
      part = slice(part, axis, resolve_position(key.begin[i], x.extent(axis)), 1);
      ++axis;
    } else {
      const auto start = marks(key.begin_mask, i) ? std::nullopt : std::optional(key.begin[i]);
      const auto stop = marks(key.end_mask, i) ? std::nullopt : std::optional(key.end[i]);
      part = slice_range(part, axis, start, stop, key.strides[i]);
      shape.push_back(part.extent(axis++));
    }
  }
  while (axis < x.rank()) shape.push_back(x.extent(axis++));
  return reshape(part, shape);
}

Tensor slice_box(const Tensor& x, const Shape& starts, const Shape& extents) {
  require(starts.size() == x.rank() && extents.size() == x.rank(),
          "a box of {} at {} does not fit the axes of {}", extents, starts, x.shape());
  Tensor part = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    require(starts[axis] >= 0 && starts[axis] <= x.extent(axis), "{} is not a place in {}", starts,
            x.shape());
    const int64_t count = extents[axis] == -1 ? x.extent(axis) - starts[axis] : extents[axis];
    part = slice(part, axis, starts[axis], count);
  }
  return part;
}

std::vector<Tensor> split(const Tensor& x, int64_t axis, std::span<const int64_t> lengths) {
  int64_t rest = x.extent(axis);
  for (const int64_t length : lengths) rest -= std::clamp<int64_t>(length, 0, rest);
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    parts.push_back(slice(x, axis, start, length == -1 ? std::exchange(rest, -1) : length));
    start += parts.back().extent(axis);
  }
  require(start == x.extent(axis), "the parts add up to {}, but axis {} of {} is longer", start,
          axis, x.shape());
  return parts;
}

std::vector<Tensor> split_evenly(const Tensor& x, int64_t axis, int64_t parts) {
  require(parts > 0 && x.extent(axis) % parts == 0,
          "cannot split an axis of length {} into {} parts", x.extent(axis), parts);
  const Charge charge(parts * int64_t{sizeof(parts)});
  return split(x, axis, std::vector(parts, x.extent(axis) / parts));
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis) {
  std::vector<Tensor> parts;
  parts.reserve(x.extent(axis));
  for (int64_t i = 0; i < x.extent(axis); ++i) parts.push_back(select(x, axis, i));
  return parts;
}

}  // namespace tercel::ops
