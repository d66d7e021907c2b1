// A view that changes nothing is never made, and views of one kind in a row become one. Users'
// tensors are the exception, since any of them may be the source of a gradient.

#include <algorithm>

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/tracking.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

/// Whether a view of that kind may be taken of the operand of `x` instead. If so, notes that a path
/// through `x` can no longer be found.
template <class View>
bool merges(const Tensor& x) {
  if (is_tracked(x) || !is<View>(x)) return false;
  life_of(x).bypassed.store(true, std::memory_order_relaxed);
  return true;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape resolved = shape;
  if (auto* free = std::ranges::find(resolved, -1); free != resolved.end()) {
    require(std::ranges::count(shape, -1) == 1, "shape {} has more than one -1", shape);
    *free = 1;
    const int64_t others = element_count(resolved);
    require(others > 0, "the -1 in shape {} could stand for any extent", shape);
    *free = x.size() / others;
  }
  require(element_count(resolved) == x.size(), "cannot reshape {} to {}", x.shape(), shape);
  const Tensor& source = merges<kind::Reshape>(x) ? input_of(x) : x;
  if (resolved == source.shape()) return unchanged(source);
  return make_node(kind::Reshape{}, {source}, x.dtype(), resolved);
}

Tensor expand_dims(const Tensor& x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(resolve_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, int64_t axis) {
  require(x.extent(axis) == 1, "cannot squeeze axis {} of {}", axis, x.shape());
  Shape shape = x.shape();
  shape.erase(resolve_axis(axis, x.rank()));
  return reshape(x, shape);
}

Tensor permute_dims(const Tensor& x, const Axes& order) {
  Axes resolved;
  for (const int axis : order) resolved.push_back(resolve_axis(axis, x.rank()));
  const Axes in_order = axis_range(0, x.rank());
  require(std::ranges::is_permutation(resolved, in_order), "{} is not an order of the axes of {}",
          order, x.shape());
  if (merges<kind::Transpose>(x)) {
    return permute_dims(input_of(x), permuted(as<kind::Transpose>(x)->order, resolved));
  }
  if (resolved == in_order) return unchanged(x);
  return make_node(kind::Transpose{resolved}, {x}, x.dtype(), permuted(x.shape(), resolved));
}

Tensor swap_axes(const Tensor& x, int64_t a, int64_t b) {
  Axes order = axis_range(0, x.rank());
  std::swap(order[resolve_axis(a, x.rank())], order[resolve_axis(b, x.rank())]);
  return permute_dims(x, order);
}

Tensor matrix_transpose(const Tensor& x) { return swap_axes(x, -2, -1); }

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  require(broadcasts_to(x.shape(), shape), "cannot broadcast {} to {}", x.shape(), shape);
  if (element_count(shape) == x.size()) return reshape(x, shape);
  return make_node(kind::Broadcast{}, {merges<kind::Broadcast>(x) ? input_of(x) : x}, x.dtype(),
                   shape);
}

Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  const int along = resolve_axis(axis, x.rank());
  const int64_t extent = x.shape()[along];
  if (count == 0) start = 0;
  if (count <= 1) step = 1;
  const int64_t room = step > 0 ? extent - 1 - start : -start;
  require(count == 0 ||
              (count > 0 && step != 0 && start >= 0 && start < extent && count - 1 <= room / step),
          "{} positions from {} in steps of {} leave axis {} of {}", count, start, step, axis,
          x.shape());
  if (count == extent && step == 1) return unchanged(x);
  Shape shape = x.shape();
  shape[along] = count;
  return make_node(kind::Slice{along, start, step}, {x}, x.dtype(), shape);
}

}  // namespace tercel
