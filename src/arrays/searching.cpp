#include <bit>

#include "arrays/axes.h"
#include "arrays/peek.h"
#include "arrays/types.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/selection.h"
#include "tercel/creation.h"

namespace tercel::xp {
namespace {

Tensor arg_extreme(const Tensor& x, std::optional<int64_t> axis, bool keepdims, bool largest) {
  if (!axis) {
    return reshape(arg_extreme(flattened(x), 0, false, largest),
                   Shape::filled(keepdims ? x.rank() : 0, 1));
  }
  require(x.extent(*axis) > 0, "axis {} of {} is empty, so it has no extreme", *axis, x.shape());
  // A NaN sorts as the largest, and has to win either way.
  const bool negates = !largest && is_float(x.dtype());
  const Tensor first = tercel::argsort(negates ? -x : x, *axis, 1, largest || negates);
  return keepdims ? first : tercel::squeeze(first, *axis);
}

/// `a < b`, in the order of a sort.
Tensor precedes(const Tensor& a, const Tensor& b) {
  if (!is_float(a.dtype())) return xp::less(a, b);
  return logical_or(xp::less(a, b), logical_and(isnan(b), xp::logical_not(isnan(a))));
}

}  // namespace

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return arg_extreme(x, axis, keepdims, true);
}

Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return arg_extreme(x, axis, keepdims, false);
}

Tensor argsort(const Tensor& x, int64_t axis, bool descending) {
  return tercel::argsort(x, axis, x.extent(axis), descending);
}

Tensor sort(const Tensor& x, int64_t axis, bool descending) {
  return ops::take_along_axis(x, xp::argsort(x, axis, descending), axis);
}

// A binary search, which settles one bit of every position in each round.
Tensor searchsorted(const Tensor& sorted, const Term& values, bool right) {
  require(sorted.rank() == 1, "searchsorted searches a list, not {}", sorted.shape());
  const auto [list, sought] = promoted(sorted, values);
  if (list.size() == 0) return tercel::full(DType::i64, sought.shape(), 0);
  Tensor passed = tercel::full(DType::i64, sought.shape(), 0);
  for (auto step = std::bit_floor<uint64_t>(list.size()); step > 0; step /= 2) {
    const Tensor further = xp::minimum(add(passed, step), list.size());
    const Tensor last = tercel::take(list, further - 1, 0);
    passed = right ? xp::where(precedes(sought, last), passed, further)
                   : xp::where(precedes(last, sought), further, passed);
  }
  return passed;
}

Tensor isin(const Term& values, const Term& set) {
  const auto [sought, members] = promoted(values, set);
  if (members.size() == 0) return tercel::full(DType::boolean, sought.shape(), 0);
  const Tensor list = sort(flattened(members));
  return xp::equal(tercel::take(list, xp::minimum(searchsorted(list, sought), list.size() - 1), 0),
                   sought);
}

std::vector<Tensor> nonzero(const Tensor& x) {
  require(x.rank() > 0, "nonzero takes a tensor with at least one axis");
  return unstack(adopt(ops::nonzero_coordinates(peek(x)), device_of(x)));
}

Unique unique_all(const Tensor& x) {
  const Tensor elements = flattened(x);
  // The second column keeps the NaNs apart.
  Tensor rows = tercel::expand_dims(elements, 1);
  if (is_float(x.dtype())) {
    const Tensor marks = xp::where(isnan(elements), iota(x.size()), 0);
    rows = ops::stack(std::vector{cast(elements, DType::f64), cast(marks, DType::f64)}, 1);
  }
  const ops::Distinct distinct = ops::distinct_rows(peek(rows), true);
  const std::string_view device = device_of(x);
  const Tensor firsts = adopt(distinct.firsts, device);
  return {tercel::take(elements, firsts, 0), firsts,
          adopt(distinct.inverse.reshaped(x.shape()), device), adopt(distinct.counts, device)};
}

}  // namespace tercel::xp
