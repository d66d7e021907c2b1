// Functions of floats that the IR has no kind for. Where one chooses between two formulas, it
// chooses their operands, so that the formula not taken cannot put a NaN into the gradient.

#include <cmath>
#include <limits>
#include <numbers>

#include "arrays/types.h"
#include "core/fail.h"
#include "ops/precision.h"

namespace tercel::xp {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor signed_bits(const Tensor& x) { return bitcast(x, integer_type(size_of(x.dtype()), true)); }

/// The nearest power is split off first, so that the powers themselves come out whole.
Tensor logarithm(const Tensor& x, double base) {
  const Tensor floats = as_floats(x);
  const Tensor wide = ops::widened(floats);
  const double unit = std::log(base);
  const double reach = std::floor((wide.dtype() == DType::f64 ? 700 : 85) / unit);
  const Tensor whole = tercel::clip(round(log(wide) / unit), -reach, reach);
  return cast(whole + log(wide / tercel::pow(base, whole)) / unit, floats.dtype());
}

/// The larger, and then the other. Unlike `maximum` and `minimum`, it tells equals apart.
std::pair<Tensor, Tensor> ordered(const Tensor& a, const Tensor& b) {
  const Tensor swapped = xp::less(a, b);
  return {xp::where(swapped, b, a), xp::where(swapped, a, b)};
}

}  // namespace

Tensor isinf(const Tensor& x) { return xp::equal(abs(as_floats(x)), infinity); }
Tensor isfinite(const Tensor& x) { return xp::less(abs(as_floats(x)), infinity); }
Tensor signbit(const Tensor& x) { return xp::less(signed_bits(as_floats(x)), 0); }
Tensor log2(const Tensor& x) { return logarithm(x, 2); }
Tensor log10(const Tensor& x) { return logarithm(x, 10); }

Tensor trunc(const Tensor& x) {
  return is_integer(x.dtype()) ? x : xp::where(xp::less(x, 0), ceil(x), floor(x));
}

Tensor copysign(const Term& magnitude, const Term& sign) {
  const auto [a, b] = promoted_to_floats(magnitude, sign);
  return xp::where(xp::equal(signbit(a), signbit(b)), a, -a);
}

Tensor atan2(const Term& y, const Term& x) {
  const auto [up, across] = promoted_to_floats(y, x);
  const Tensor is_steep = xp::greater(abs(up), abs(across));
  const Tensor is_diagonal = logical_and(isinf(up), isinf(across));
  const Tensor shorter = xp::where(is_diagonal, sign(up), xp::where(is_steep, across, up));
  const Tensor longer = xp::where(is_steep, up, across);
  const Tensor is_unit = logical_or(is_diagonal, xp::equal(longer, 0));
  const Tensor angle = atan(shorter / xp::where(is_unit, copysign(1.0, longer), longer));
  const Tensor half_turn = copysign(std::numbers::pi, up);
  return xp::where(is_steep, half_turn / 2 - angle,
                   xp::where(signbit(across), half_turn + angle, angle));
}

Tensor hypot(const Term& a, const Term& b) {
  const auto [x, y] = promoted_to_floats(a, b);
  const auto [longer, shorter] = ordered(abs(x), abs(y));
  const Tensor ratio = shorter / xp::where(xp::equal(longer, 0), 1, longer);
  return xp::where(logical_or(isinf(x), isinf(y)), infinity, longer * sqrt(1 + ratio * ratio));
}

Tensor logaddexp(const Term& a, const Term& b) {
  const auto [x, y] = promoted_to_floats(a, b);
  const auto [larger, smaller] = ordered(x, y);
  const Tensor same_infinity = logical_and(isinf(x), xp::equal(x, y));
  return larger + log1p(exp(xp::where(same_infinity, 0, smaller - larger)));
}

Tensor nextafter(const Term& from, const Term& toward) {
  const auto [x, goal] = promoted_to_floats(from, toward);
  const Tensor bits = signed_bits(x);
  // The magnitude of a float grows with its bits.
  const Tensor is_outward = xp::equal(xp::less(x, goal), xp::greater(x, 0));
  const Tensor stepped = xp::where(xp::equal(x, 0), signed_bits(copysign(0.0, goal)) + 1,
                                   xp::where(is_outward, bits + 1, bits - 1));
  const Tensor next = xp::where(xp::equal(x, goal), goal, bitcast(stepped, x.dtype()));
  return xp::where(logical_or(isnan(x), isnan(goal)), x + goal, next);
}

}  // namespace tercel::xp
