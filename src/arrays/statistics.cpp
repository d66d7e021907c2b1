#include <array>
#include <limits>

#include "arrays/axes.h"
#include "arrays/types.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::xp {
namespace {

/// `x` in the type of its sum or product.
Tensor accumulable(const Tensor& x, std::optional<DType> dtype) {
  if (dtype) return astype(x, *dtype);
  return is_float(x.dtype()) ? x : cast(x, is_unsigned(x.dtype()) ? DType::u64 : DType::i64);
}

int64_t count_along(const Tensor& x, const Axes& axes) {
  return element_count(permuted(x.shape(), axes));
}

Axes filled_axes(const Tensor& x, const AnyAxes& axes) {
  const Axes resolved = resolve_axes(axes, x.rank());
  require(count_along(x, resolved) > 0, "the axes {} of {} are empty, so they have no extreme",
          resolved, x.shape());
  return resolved;
}

/// In a type wide enough for the squares.
Tensor wide_variance(const Tensor& x, const AnyAxes& axes, bool keepdims, double correction) {
  const Axes reduced = resolve_axes(axes, x.rank());
  const Tensor wide = ops::widened(as_floats(x));
  const Tensor squares = square(wide - tercel::mean(wide, reduced, true));
  const double freedom = static_cast<double>(count_along(x, reduced)) - correction;
  return tercel::sum(squares, reduced, keepdims) /
         (freedom > 0 ? freedom : std::numeric_limits<double>::quiet_NaN());
}

int64_t running_axis(const Tensor& x, std::optional<int64_t> axis) {
  require(axis || x.rank() == 1, "a cumulative sum or product of {} needs an axis", x.shape());
  return axis.value_or(0);
}

}  // namespace

Tensor sum(const Tensor& x, const AnyAxes& axes, bool keepdims, std::optional<DType> dtype) {
  return tercel::sum(accumulable(x, dtype), resolve_axes(axes, x.rank()), keepdims);
}

Tensor prod(const Tensor& x, const AnyAxes& axes, bool keepdims, std::optional<DType> dtype) {
  return tercel::prod(accumulable(x, dtype), resolve_axes(axes, x.rank()), keepdims);
}

Tensor mean(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return tercel::mean(as_floats(x), resolve_axes(axes, x.rank()), keepdims);
}

Tensor var(const Tensor& x, const AnyAxes& axes, bool keepdims, double correction) {
  return cast(wide_variance(x, axes, keepdims, correction), result_type(x.dtype(), Number{0.0}));
}

Tensor stddev(const Tensor& x, const AnyAxes& axes, bool keepdims, double correction) {
  return cast(sqrt(wide_variance(x, axes, keepdims, correction)),
              result_type(x.dtype(), Number{0.0}));
}

Tensor max(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return tercel::max(x, filled_axes(x, axes), keepdims);
}

Tensor min(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return tercel::min(x, filled_axes(x, axes), keepdims);
}

Tensor all(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return tercel::min(cast(x, DType::boolean), resolve_axes(axes, x.rank()), keepdims);
}

Tensor any(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return tercel::max(cast(x, DType::boolean), resolve_axes(axes, x.rank()), keepdims);
}

Tensor count_nonzero(const Tensor& x, const AnyAxes& axes, bool keepdims) {
  return sum(cast(x, DType::boolean), axes, keepdims);
}

Tensor cumulative_sum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype,
                      bool include_initial) {
  const int64_t along = running_axis(x, axis);
  const Tensor sums = tercel::cumulative_sum(accumulable(x, dtype), along);
  return include_initial ? ops::pad_axis(sums, along, 1, 0, 0) : sums;
}

Tensor cumulative_prod(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype,
                       bool include_initial) {
  const int64_t along = running_axis(x, axis);
  const Tensor products = tercel::cumulative_prod(accumulable(x, dtype), along);
  return include_initial ? ops::pad_axis(products, along, 1, 0, 1) : products;
}

Tensor diff(const Tensor& x, int64_t axis, int64_t order, const Tensor& prepend,
            const Tensor& append) {
  require(order >= 0, "a difference cannot have the order {}", order);
  std::vector<Tensor> parts{prepend, x, append};
  std::erase_if(parts, [](const Tensor& part) { return !part; });
  Tensor result = xp::concat(parts, axis);
  for (; order > 0 && result.extent(axis) > 0; --order) {
    const int64_t count = result.extent(axis) - 1;
    const Tensor later = slice(result, axis, 1, count);
    const Tensor earlier = slice(result, axis, 0, count);
    result = result.dtype() == DType::boolean ? not_equal(later, earlier) : later - earlier;
  }
  return result;
}

}  // namespace tercel::xp
