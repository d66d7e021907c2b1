#include <cmath>
#include <limits>

#include "core/fail.h"
#include "core/minute.h"
#include "core/shapes.h"
#include "graph/labels.h"
#include "graph/numbers.h"
#include "graph/tracking.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

Tensor on_floats(const Tensor& x, U function, double alpha = 0, double beta = 0) {
  require(is_float(x.dtype()), "{} takes floats, not {}", name_of(function), x.dtype());
  return make_node(kind::Unary{function, alpha, beta}, {x}, x.dtype(), x.shape());
}

Tensor on_numbers(const Tensor& x, U function) {
  require(x.dtype() != DType::boolean, "{} takes numbers, not bool", name_of(function));
  return make_node(kind::Unary{function}, {x}, x.dtype(), x.shape());
}

Tensor rounded(const Tensor& x, U function) {
  return is_integer(x.dtype()) ? x : on_floats(x, function);
}

bool is_comparison(B function) { return function >= B::equal && function <= B::less_equal; }

bool accepts(B function, DType dtype) {
  if (function <= B::fmod) return dtype != DType::boolean;
  return function < B::bitwise_and || !is_float(dtype);
}

Tensor binary(B function, const Operand& left, const Operand& right) {
  const Tensor a = left.beside(right);
  const Tensor b = right.beside(left);
  require(a.dtype() == b.dtype(), "{} takes operands of one type, not {} and {}", name_of(function),
          a.dtype(), b.dtype());
  require(accepts(function, a.dtype()), "{} does not take {}", name_of(function), a.dtype());
  return make_node(kind::Binary{function}, {a, b},
                   is_comparison(function) ? DType::boolean : a.dtype(),
                   broadcast_shapes(a.shape(), b.shape()));
}

Tensor cast_node(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : make_node(kind::Cast{}, {x}, dtype, x.shape());
}

}  // namespace

// A minute type meets the others through one that holds all its values, so a backend needs two
// loops for it and not two for each pair.
Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return unchanged(x);
  require(x.dtype() != DType::string && dtype != DType::string, "cannot cast {} to {}", x.dtype(),
          dtype);
  if (is_minute(x.dtype())) {
    return cast(cast_node(x, is_minute_integer(x.dtype()) ? DType::i8 : DType::f32), dtype);
  }
  if (is_minute_integer(dtype)) {
    return cast_node(cast(is_float(x.dtype()) ? cast(x, DType::i64) : x, DType::i8), dtype);
  }
  return cast_node(is_minute(dtype) ? cast(x, DType::f64) : x, dtype);
}

Tensor bitcast(const Tensor& x, DType dtype) {
  require(
      bits_of(x.dtype()) == bits_of(dtype) && x.dtype() != DType::string && dtype != DType::string,
      "cannot take the bits of {} as {}", x.dtype(), dtype);
  if (x.dtype() == dtype) return unchanged(x);
  // A bool has to be 0 or 1.
  if (dtype == DType::boolean) return cast(bitcast(x, DType::u8), dtype);
  return make_node(kind::Cast{.keeps_bits = true}, {x}, dtype, x.shape());
}

Tensor abs(const Tensor& x) { return on_numbers(x, U::abs); }
Tensor negative(const Tensor& x) { return on_numbers(x, U::negative); }
Tensor sign(const Tensor& x) { return on_numbers(x, U::sign); }
Tensor floor(const Tensor& x) { return rounded(x, U::floor); }
Tensor ceil(const Tensor& x) { return rounded(x, U::ceil); }
Tensor round(const Tensor& x) { return rounded(x, U::round); }
Tensor sqrt(const Tensor& x) { return on_floats(x, U::sqrt); }
Tensor exp(const Tensor& x) { return on_floats(x, U::exp); }
Tensor log(const Tensor& x) { return on_floats(x, U::log); }
Tensor sin(const Tensor& x) { return on_floats(x, U::sin); }
Tensor cos(const Tensor& x) { return on_floats(x, U::cos); }
Tensor tanh(const Tensor& x) { return on_floats(x, U::tanh); }
Tensor expm1(const Tensor& x) { return on_floats(x, U::expm1); }
Tensor log1p(const Tensor& x) { return on_floats(x, U::log1p); }
Tensor tan(const Tensor& x) { return on_floats(x, U::tan); }
Tensor asin(const Tensor& x) { return on_floats(x, U::asin); }
Tensor acos(const Tensor& x) { return on_floats(x, U::acos); }
Tensor atan(const Tensor& x) { return on_floats(x, U::atan); }
Tensor sinh(const Tensor& x) { return on_floats(x, U::sinh); }
Tensor cosh(const Tensor& x) { return on_floats(x, U::cosh); }
Tensor asinh(const Tensor& x) { return on_floats(x, U::asinh); }
Tensor acosh(const Tensor& x) { return on_floats(x, U::acosh); }
Tensor atanh(const Tensor& x) { return on_floats(x, U::atanh); }
Tensor erf(const Tensor& x) { return on_floats(x, U::erf); }
Tensor sigmoid(const Tensor& x) { return on_floats(x, U::sigmoid); }
Tensor silu(const Tensor& x) { return on_floats(x, U::silu); }
Tensor gelu(const Tensor& x) { return on_floats(x, U::gelu); }
Tensor gelu_tanh(const Tensor& x) { return on_floats(x, U::gelu_tanh); }
Tensor hard_swish(const Tensor& x) { return on_floats(x, U::hard_swish); }
Tensor leaky_relu(const Tensor& x, double slope) { return on_floats(x, U::leaky_relu, slope); }
Tensor relu(const Tensor& x) { return clip(x, 0, std::numeric_limits<double>::infinity()); }

Tensor clip(const Tensor& x, double low, double high) {
  require(!std::isnan(low) && !std::isnan(high), "a bound of clip is NaN");
  if (is_float(x.dtype())) return on_floats(x, U::clip, low, high);
  return minimum(maximum(x, scalar(x.dtype(), low)), scalar(x.dtype(), high));
}

Tensor isnan(const Tensor& x) {
  if (is_minute(x.dtype())) return isnan(cast(x, DType::f32));
  if (!is_float(x.dtype())) return full(DType::boolean, x.shape(), 0);
  return make_node(kind::Unary{U::isnan}, {x}, DType::boolean, x.shape());
}

Tensor logical_not(const Tensor& x) {
  require(x.dtype() == DType::boolean, "logical_not takes bool, not {}", x.dtype());
  return make_node(kind::Unary{U::logical_not}, {x}, x.dtype(), x.shape());
}

Tensor Operand::beside(const Operand& other) const {
  if (!number_) {
    require(static_cast<bool>(tensor_), "an operand is missing");
    return tensor_;
  }
  const DType dtype = other.number_ ? DType::f32 : other.tensor_.dtype();
  if (is_float(dtype)) return shared_number(dtype, *number_);
  Array value = Array::scalar(dtype, *number_);
  const bool is_whole = is_integer(dtype) || is_minute_integer(dtype) || dtype == DType::boolean;
  require(!is_whole || value.to_doubles()[0] == *number_, "{} is not a value of {}", *number_,
          dtype);
  return constant(std::move(value));
}

Tensor operator+(const Operand& a, const Operand& b) { return binary(B::add, a, b); }
Tensor operator-(const Operand& a, const Operand& b) { return binary(B::subtract, a, b); }
Tensor operator*(const Operand& a, const Operand& b) { return binary(B::multiply, a, b); }
Tensor operator/(const Operand& a, const Operand& b) { return binary(B::divide, a, b); }
Tensor pow(const Operand& a, const Operand& b) { return binary(B::pow, a, b); }
Tensor remainder(const Operand& a, const Operand& b) { return binary(B::remainder, a, b); }
Tensor fmod(const Operand& a, const Operand& b) { return binary(B::fmod, a, b); }
Tensor maximum(const Operand& a, const Operand& b) { return binary(B::maximum, a, b); }
Tensor minimum(const Operand& a, const Operand& b) { return binary(B::minimum, a, b); }
Tensor equal(const Operand& a, const Operand& b) { return binary(B::equal, a, b); }
Tensor less(const Operand& a, const Operand& b) { return binary(B::less, a, b); }
Tensor less_equal(const Operand& a, const Operand& b) { return binary(B::less_equal, a, b); }
Tensor bitwise_and(const Operand& a, const Operand& b) { return binary(B::bitwise_and, a, b); }
Tensor bitwise_or(const Operand& a, const Operand& b) { return binary(B::bitwise_or, a, b); }
Tensor bitwise_xor(const Operand& a, const Operand& b) { return binary(B::bitwise_xor, a, b); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const Tensor yes = a.beside(b);
  const Tensor no = b.beside(a);
  require(condition.dtype() == DType::boolean, "a condition must be bool, not {}",
          condition.dtype());
  require(yes.dtype() == no.dtype(), "where takes choices of one type, not {} and {}", yes.dtype(),
          no.dtype());
  return make_node(kind::Select{}, {condition, yes, no}, yes.dtype(),
                   broadcast_shapes(condition.shape(), broadcast_shapes(yes.shape(), no.shape())));
}

}  // namespace tercel
