#include "ops/indexing.h"

#include "arrays/axes.h"
#include "arrays/key.h"
#include "arrays/types.h"
#include "ops/axes.h"

namespace tercel::xp {
namespace {

Tensor sliced(Tensor x, const Key& key) {
  for (int axis = 0; axis < key.stretches.size(); ++axis) {
    const auto [start, count, step] = key.stretches[axis];
    if (count != x.extent(axis) || step != 1) x = slice(x, axis, start, count, step);
  }
  return x;
}

/// The converse of `sliced`, from `axis` on.
Tensor with_slices(const Tensor& x, const Key& key, const Tensor& slices, int axis = 0) {
  if (axis == x.rank()) return slices;
  const auto [start, count, step] = key.stretches[axis];
  const Tensor part = with_slices(slice(x, axis, start, count, step), key, slices, axis + 1);
  if (count == x.extent(axis)) return step < 0 ? ops::flip(part, axis) : part;
  if (step == 1 || count == 1) return update(x, part, axis, start);
  const Tensor positions = iota(count) * step + start;
  return swap_axes(scatter(swap_axes(x, 0, axis), positions, swap_axes(part, 0, axis)), 0, axis);
}

/// The gather of a key, as one of points in the first axes of a table.
class Gather {
 public:
  explicit Gather(const Key& key)
      : order_(joined(key.gathered, other_axes(key.gathered, key.shape.size()))),
        points_(ops::stack(broadcast_arrays(key.indices), -1)),
        leading_(axis_range(0, points_.rank() - 1)),
        landed_(axis_range(key.landing, key.landing + leading_.size())) {}

  Tensor take(const Tensor& x) const {
    return moveaxis(ops::take_points(permute_dims(x, order_), points_, 0), leading_, landed_);
  }

  Tensor put(const Tensor& x, const Tensor& values) const {
    const Tensor table = ops::scatter_points(permute_dims(x, order_), points_,
                                             moveaxis(values, landed_, leading_), Merge::replace);
    return permute_dims(table, inverse_of(order_));
  }

 private:
  Axes order_;
  Tensor points_;
  Axes leading_;
  Axes landed_;
};

/// As NumPy does, this drops surplus leading axes of length 1.
Tensor spread(Tensor value, const Shape& shape) {
  while (value.rank() > shape.size() && value.extent(0) == 1) value = tercel::squeeze(value, 0);
  return broadcast_to(value, shape);
}

/// The mask, if the key is just one over the first axes of `x`.
const Tensor* lone_mask(const Tensor& x, std::span<const Index> key) {
  const Tensor* mask = key.size() == 1 ? std::get_if<Tensor>(key.data()) : nullptr;
  const bool fits = mask != nullptr && mask->dtype() == DType::boolean &&
                    mask->rank() <= x.rank() && mask->shape() == x.shape().range(0, mask->rank());
  return fits ? mask : nullptr;
}

}  // namespace

Tensor get_item(const Tensor& x, std::span<const Index> key) {
  const Key resolved(x.shape(), key);
  if (resolved.gathered.empty()) return reshape(sliced(x, resolved), resolved.shape);
  Tensor view = sliced(x, resolved);
  if (view.shape() != resolved.shape) view = reshape(view, resolved.shape);
  if (resolved.gathered == Axes{resolved.landing}) {
    return tercel::take(view, resolved.indices[0], resolved.landing);
  }
  return Gather(resolved).take(view);
}

Tensor set_item(const Tensor& x, std::span<const Index> key, const Term& value) {
  require(is_float(x.dtype()) || !is_float(common_type(x, value)),
          "cannot assign floats to a tensor of {}: convert them with astype", x.dtype());
  const Tensor values = astype(value, x.dtype());
  // One value for all places needs no count of them, so the mask is not computed.
  if (const Tensor* mask = lone_mask(x, key); mask && values.rank() == 0) {
    return xp::where(expand_dims(*mask, axis_range(mask->rank(), x.rank())), values, x);
  }
  const Key resolved(x.shape(), key);
  const Tensor slices = sliced(x, resolved);
  Tensor view = reshape(slices, resolved.shape);
  if (resolved.gathered.empty()) {
    view = spread(values, view.shape());
  } else {
    const Gather gather(resolved);
    view = gather.put(view, spread(values, gather.take(view).shape()));
  }
  return view.size() == 0 ? x : with_slices(x, resolved, reshape(view, slices.shape()));
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  if (!axis) return xp::take(flattened(x), indices, std::optional<int64_t>{0});
  return tercel::take(x, checked_indices(indices, x.extent(*axis)), *axis);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int64_t axis) {
  require(indices.rank() == x.rank(), "indices of shape {} do not fit {}", indices.shape(),
          x.shape());
  const int along = resolve_axis(axis, x.rank());
  const auto with_extent = [&](Shape shape, int64_t extent) {
    shape[along] = extent;
    return shape;
  };
  const Shape lines =
      tercel::broadcast_shapes(with_extent(x.shape(), 1), with_extent(indices.shape(), 1));
  const Tensor picks = checked_indices(indices, x.extent(along));
  return ops::take_along_axis(broadcast_to(x, with_extent(lines, x.extent(along))),
                              broadcast_to(picks, with_extent(lines, picks.extent(along))), along);
}

}  // namespace tercel::xp
