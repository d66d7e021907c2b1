#include <array>

#include "arrays/axes.h"
#include "arrays/peek.h"
#include "arrays/types.h"
#include "ops/axes.h"
#include "tercel/creation.h"

namespace tercel::xp {
namespace {

Tensor rolled(const Tensor& x, int64_t shift, int axis) {
  const int64_t extent = x.extent(axis);
  if (extent == 0) return x;
  const int64_t moved = (shift % extent + extent) % extent;
  const std::array parts{slice(x, axis, extent - moved, moved), slice(x, axis, 0, extent - moved)};
  return tercel::concat(parts, axis);
}

int64_t checked_count(int64_t count) {
  require(count >= 0, "cannot repeat something {} times", count);
  return count;
}

}  // namespace

Shape broadcast_shapes(std::span<const Shape> shapes) {
  Shape result;
  for (const Shape& shape : shapes) result = tercel::broadcast_shapes(result, shape);
  element_count(result);
  return result;
}

std::vector<Tensor> broadcast_arrays(std::span<const Tensor> tensors) {
  Shape shape;
  for (const Tensor& tensor : tensors) shape = tercel::broadcast_shapes(shape, tensor.shape());
  std::vector<Tensor> result;
  for (const Tensor& tensor : tensors) result.push_back(broadcast_to(tensor, shape));
  return result;
}

Tensor concat(std::span<const Tensor> parts, std::optional<int64_t> axis) {
  std::vector<Tensor> alike = promoted(parts);
  if (!axis) std::ranges::transform(alike, alike.begin(), flattened);
  return tercel::concat(alike, axis.value_or(0));
}

Tensor stack(std::span<const Tensor> parts, int64_t axis) {
  for (const Tensor& part : parts) {
    require(part.shape() == parts[0].shape(), "cannot stack {} and {}", parts[0].shape(),
            part.shape());
  }
  return ops::stack(promoted(parts), axis);
}

std::vector<Tensor> unstack(const Tensor& x, int64_t axis) {
  std::vector<Tensor> parts;
  parts.reserve(x.extent(axis));
  for (int64_t i = 0; i < x.extent(axis); ++i) parts.push_back(ops::select(x, axis, i));
  return parts;
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  Axes added = resolve_axes(axes, x.rank() + axes.size());
  std::ranges::sort(added);
  Shape shape = x.shape();
  for (const int axis : added) shape.insert(axis, 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const Axes removed = resolve_axes(axes, x.rank());
  for (const int axis : removed) {
    require(x.extent(axis) == 1, "cannot squeeze axis {} of {}", axis, x.shape());
  }
  return reshape(x, permuted(x.shape(), other_axes(removed, x.rank())));
}

Tensor flip(const Tensor& x, const AnyAxes& axes) {
  Tensor result = x;
  for (const int axis : resolve_axes(axes, x.rank())) result = ops::flip(result, axis);
  return result;
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  require(source.size() == destination.size(), "cannot move the axes {} to {}", source,
          destination);
  const auto with_others = [&](const Axes& axes) {
    const Axes resolved = resolve_axes(axes, x.rank());
    return joined(resolved, other_axes(resolved, x.rank()));
  };
  return permute_dims(x, permuted(with_others(source), inverse_of(with_others(destination))));
}

Tensor repeat(const Tensor& x, const Term& repeats, std::optional<int64_t> axis) {
  if (!axis) return repeat(flattened(x), repeats, 0);
  const DType dtype = repeats.tensor ? repeats.tensor.dtype() : default_type(repeats.number);
  require(is_integer(dtype), "repeats must be integers, not {}", dtype);
  const std::vector<int64_t> counts = peek(astype(repeats, DType::i64)).to_integers();
  if (counts.size() == 1) return ops::repeat(x, *axis, checked_count(counts[0]));
  require(repeats.tensor.shape() == Shape{x.extent(*axis)}, "{} repeats do not fit axis {} of {}",
          repeats.tensor.shape(), *axis, x.shape());
  int64_t total = 0;
  for (const int64_t count : counts) total = element_count({total + element_count({count})});
  const Array sources = Array::uninitialized(DType::i64, {total});
  int64_t* next = sources.values<int64_t>().data();
  for (int64_t i = 0; i < std::ssize(counts); ++i) next = std::fill_n(next, counts[i], i);
  return tercel::take(x, adopt(sources), *axis);
}

Tensor roll(const Tensor& x, const Shape& shifts, const AnyAxes& axes) {
  if (!axes) return reshape(roll(flattened(x), shifts, Axes{0}), x.shape());
  require(shifts.size() == 1 || shifts.size() == axes->size(), "cannot roll the axes {} by {}",
          *axes, shifts);
  Tensor result = x;
  for (int i = 0; i < axes->size(); ++i) {
    result = rolled(result, shifts[shifts.size() == 1 ? 0 : i], (*axes)[i]);
  }
  return result;
}

Tensor tile(const Tensor& x, const Shape& repetitions) {
  Tensor result = expand_dims(x, axis_range(0, std::max(repetitions.size() - x.rank(), 0)));
  for (int i = 0; i < repetitions.size(); ++i) {
    result = ops::tile(result, i - repetitions.size(), checked_count(repetitions[i]));
  }
  return result;
}

}  // namespace tercel::xp
