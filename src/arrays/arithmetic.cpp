// The functions behind Python's operators.

#include <algorithm>
#include <cmath>
#include <limits>

#include "arrays/types.h"
#include "core/fail.h"

namespace tercel::xp {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);

Tensor after_promotion(Binary function, const Term& a, const Term& b) {
  auto [left, right] = promoted(a, b);
  return function(std::move(left), std::move(right));
}

Tensor on_truths(Binary function, const Term& a, const Term& b) {
  return function(astype(a, DType::boolean), astype(b, DType::boolean));
}

/// Whether a quotient that was truncated toward zero, leaving `rest`, lies above the true one.
Tensor was_rounded_up(const Tensor& rest, const Tensor& divisor) {
  return tercel::less(sign(rest) * sign(divisor), 0);
}

/// 2^`count`, in the unsigned type of its width, where it wraps to 0.
Tensor shift_factor(const Tensor& count) {
  require(is_integer(count.dtype()), "a shift takes integers, not {}", count.dtype());
  return tercel::pow(2, bitcast(count, integer_type(size_of(count.dtype()), false)));
}

}  // namespace

Tensor add(const Term& a, const Term& b) { return after_promotion(tercel::operator+, a, b); }
Tensor subtract(const Term& a, const Term& b) { return after_promotion(tercel::operator-, a, b); }

Tensor multiply(const Term& a, const Term& b) {
  if (common_type(a, b) == DType::boolean) return logical_and(a, b);
  return after_promotion(tercel::operator*, a, b);
}

Tensor divide(const Term& a, const Term& b) {
  const auto [dividend, divisor] = promoted_to_floats(a, b);
  return dividend / divisor;
}

Tensor floor_divide(const Term& a, const Term& b) {
  const auto [dividend, divisor] = promoted(a, b);
  const DType dtype = dividend.dtype();
  Tensor quotient = dividend / divisor;
  if (is_unsigned(dtype)) return quotient;
  const Tensor rest = fmod(dividend, divisor);
  const Tensor excess = cast(was_rounded_up(rest, divisor), dtype);
  if (is_integer(dtype)) return quotient - excess;
  // The quotient may have been rounded up to a whole number, as that of 1 and 0.1 is.
  const Tensor exact = round((dividend - rest) / divisor) - excess;
  const Tensor is_plain = logical_and(isfinite(quotient), not_equal(quotient, 0));
  return tercel::where(is_plain, copysign(exact, quotient), floor(quotient));
}

Tensor remainder(const Term& a, const Term& b) { return after_promotion(tercel::remainder, a, b); }

Tensor pow(const Term& a, const Term& b) {
  const auto [base, exponent] = promoted(a, b);
  if (!b.tensor && to_double(b.number) == 2) return square(base);
  return tercel::pow(base, exponent);
}

Tensor square(const Tensor& x) { return x * x; }
Tensor reciprocal(const Tensor& x) { return 1 / as_floats(x); }
Tensor maximum(const Term& a, const Term& b) { return after_promotion(tercel::maximum, a, b); }
Tensor minimum(const Term& a, const Term& b) { return after_promotion(tercel::minimum, a, b); }

Tensor equal(const Term& a, const Term& b) { return after_promotion(tercel::equal, a, b); }
Tensor not_equal(const Term& a, const Term& b) { return tercel::logical_not(xp::equal(a, b)); }
Tensor less(const Term& a, const Term& b) { return after_promotion(tercel::less, a, b); }
Tensor less_equal(const Term& a, const Term& b) {
  return after_promotion(tercel::less_equal, a, b);
}
Tensor greater(const Term& a, const Term& b) { return xp::less(b, a); }
Tensor greater_equal(const Term& a, const Term& b) { return xp::less_equal(b, a); }

Tensor logical_not(const Tensor& x) { return tercel::logical_not(cast(x, DType::boolean)); }
Tensor logical_and(const Term& a, const Term& b) { return on_truths(tercel::bitwise_and, a, b); }
Tensor logical_or(const Term& a, const Term& b) { return on_truths(tercel::bitwise_or, a, b); }
Tensor logical_xor(const Term& a, const Term& b) { return on_truths(tercel::bitwise_xor, a, b); }

Tensor bitwise_and(const Term& a, const Term& b) {
  return after_promotion(tercel::bitwise_and, a, b);
}
Tensor bitwise_or(const Term& a, const Term& b) {
  return after_promotion(tercel::bitwise_or, a, b);
}
Tensor bitwise_xor(const Term& a, const Term& b) {
  return after_promotion(tercel::bitwise_xor, a, b);
}

Tensor bitwise_invert(const Tensor& x) {
  if (x.dtype() == DType::boolean) return tercel::logical_not(x);
  require(is_integer(x.dtype()), "bitwise_invert takes integers or bool, not {}", x.dtype());
  return tercel::bitwise_xor(x, cast(scalar(DType::i64, -1), x.dtype()));
}

Tensor bitwise_left_shift(const Term& a, const Term& b) {
  const auto [bits, count] = promoted(a, b);
  const Tensor factor = shift_factor(count);
  return bitcast(bitcast(bits, factor.dtype()) * factor, bits.dtype());
}

Tensor bitwise_right_shift(const Term& a, const Term& b) {
  const auto [bits, count] = promoted(a, b);
  const Tensor factor = shift_factor(count);
  if (is_unsigned(bits.dtype())) return bits / factor;
  // A negative number is inverted before and after, so that ones move in.
  const Tensor signs = -cast(xp::less(bits, 0), bits.dtype());
  const Tensor shifted = bitcast(xp::bitwise_xor(bits, signs), factor.dtype()) / factor;
  return xp::bitwise_xor(bitcast(shifted, bits.dtype()), signs);
}

Tensor where(const Tensor& condition, const Term& a, const Term& b) {
  auto [yes, no] = promoted(a, b);
  return tercel::where(condition, std::move(yes), std::move(no));
}

Tensor clip(const Tensor& x, const std::optional<Term>& low, const std::optional<Term>& high) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto is_number = [](const std::optional<Term>& bound) {
    return !bound || (!bound->tensor && !std::isnan(to_double(bound->number)));
  };
  if (is_float(x.dtype()) && is_number(low) && is_number(high)) {
    return tercel::clip(x, low ? to_double(low->number) : -infinity,
                        high ? to_double(high->number) : infinity);
  }
  const Tensor raised = low ? xp::maximum(x, *low) : x;
  const Tensor result = high ? xp::minimum(raised, *high) : raised;
  return is_float(result.dtype()) == is_float(x.dtype()) ? cast(result, x.dtype()) : result;
}

}  // namespace tercel::xp
