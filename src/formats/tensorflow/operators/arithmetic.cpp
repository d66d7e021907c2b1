// Elementwise arithmetic, comparisons, logic and casts.

#include <algorithm>
#include <cmath>

#include "formats/common_operators.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/complex.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/kernel.h"
#include "tercel/array_api.h"

namespace tercel::tensorflow {
namespace {

template <Tensor (*function)(const Operand&, const Operand&)>
Tensor binary(const Call& call) {
  return function(call.input(0), call.input(1));
}

template <Tensor (*function)(const xp::Term&, const xp::Term&)>
Tensor from_arrays(const Call& call) {
  return function(call.input(0), call.input(1));
}

template <Tensor (*function)(const Operand&, const Operand&)>
LazyValues part_by_part(const Call& call) {
  if (!is_complex(call.value(0))) return {binary<function>(call)};
  const auto [a, b] = parts_of(call.value(0));
  const auto [c, d] = parts_of(call.value(1));
  return {complex_value({function(a, c), function(b, d)})};
}

LazyValues multiply(const Call& call) {
  if (!is_complex(call.value(0))) return {call.input(0) * call.input(1)};
  const auto [a, b] = parts_of(call.value(0));
  const auto [c, d] = parts_of(call.value(1));
  return {complex_value({a * c - b * d, a * d + b * c})};
}

Tensor inverse_root(const Tensor& x) { return 1 / sqrt(x); }
Tensor inverse(const Tensor& x) { return 1 / x; }
Tensor rounded(const Tensor& x) { return is_float(x.dtype()) ? round(x) : x; }

/// For what the IR has no function.
template <double (*function)(double)>
Tensor on_host(const Tensor& x) {
  static const ops::Kernel kernel =
      ops::row_kernel("special_function",
                      [](std::span<const Array> operands, const Array& result, int /*threads*/) {
                        std::ranges::transform(operands[0].values<double>(),
                                               result.values<double>().begin(), function);
                      });
  return cast(apply_kernel(kernel, {cast(x, DType::f64)}, DType::f64, x.shape()), x.dtype());
}

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

Tensor squared_difference(const Call& call) { return xp::square(call.input(0) - call.input(1)); }

Tensor floor_quotient(const Call& call) {
  const Tensor& a = call.input(0);
  return is_float(a.dtype()) ? floor(a / call.input(1)) : xp::floor_divide(a, call.input(1));
}

Tensor truncated_quotient(const Call& call) { return xp::trunc(call.input(0) / call.input(1)); }

/// 0 wherever operand `index` is.
Tensor unless_zero(const Call& call, int index, const Tensor& y) {
  return where(equal(call.input(index), 0), 0, y);
}
Tensor safe_quotient(const Call& call) {
  return unless_zero(call, 1, call.input(0) / call.input(1));
}
Tensor safe_product(const Call& call) {
  return unless_zero(call, 1, call.input(0) * call.input(1));
}
Tensor x_over_y(const Call& call) { return unless_zero(call, 0, call.input(0) / call.input(1)); }
Tensor x_log_y(const Call& call) {
  return unless_zero(call, 0, call.input(0) * log(call.input(1)));
}
Tensor x_log1p_y(const Call& call) {
  return unless_zero(call, 0, call.input(0) * log1p(call.input(1)));
}

Tensor clamp(const Call& call) {
  return maximum(minimum(call.input(0), call.input(2)), call.input(1));
}

Tensor differs(const Operand& a, const Operand& b) { return logical_not(equal(a, b)); }

Tensor is_near(const Call& call) {
  return less(abs(call.input(0) - call.input(1)), call.attribute("tolerance", 1e-5F));
}

/// A count past the type's width counts as the longest shift.
template <Tensor (*function)(const xp::Term&, const xp::Term&)>
Tensor shift(const Call& call) {
  const Tensor& x = call.input(0);
  return function(x, clip(call.input(1), 0, static_cast<double>(8 * size_of(x.dtype()) - 1)));
}

/// The first version's condition goes with the first axes.
Tensor choose_rows(const Call& call) {
  Tensor condition = call.input(0);
  while (condition.rank() < call.input(1).rank()) condition = expand_dims(condition, -1);
  return where(condition, call.input(1), call.input(2));
}

LazyValues convert(const Call& call) {
  const LazyValue& x = call.value(0);
  if (const std::optional<DType> part = complex_part(call.attribute<int64_t>("DstT"))) {
    const auto [real, imaginary] = parts_of(x);
    return {complex_value({cast(real, *part), cast(imaginary, *part)})};
  }
  const Tensor source = is_complex(x) ? parts_of(x).real : tensor_in(x);
  const DType dtype = type_attribute(call, "DstT");
  if (flag(call, "Truncate") && is_float(source.dtype()) && is_float(dtype))
    fail(ErrorCode::unsupported, "Tercel rounds between floats, and does not truncate");
  return {cast(source, dtype)};
}

Tensor reinterpret(const Call& call) {
  return bitcast(call.input(0), type_attribute(call, "type"));
}

}  // namespace

Family arithmetic_operators() {
  return {
      {"Abs", unary<abs>},
      {"Acos", unary<acos>},
      {"Acosh", unary<acosh>},
      {"Asin", unary<asin>},
      {"Asinh", unary<asinh>},
      {"Atan", unary<atan>},
      {"Atanh", unary<atanh>},
      {"Ceil", unary<ceil>},
      {"Cos", unary<cos>},
      {"Cosh", unary<cosh>},
      {"Erf", unary<erf>},
      {"Erfc", unary<on_host<std::erfc>>},
      {"Exp", unary<exp>},
      {"Expm1", unary<expm1>},
      {"Floor", unary<floor>},
      {"Inv", unary<inverse>},
      {"Lgamma", unary<on_host<log_gamma>>},
      {"Log", unary<log>},
      {"Log1p", unary<log1p>},
      {"Neg", unary<negative>},
      {"Reciprocal", unary<inverse>},
      {"Rint", unary<round>},
      {"Round", unary<rounded>},
      {"Rsqrt", unary<inverse_root>},
      {"Sign", unary<sign>},
      {"Sin", unary<sin>},
      {"Sinh", unary<sinh>},
      {"Sqrt", unary<sqrt>},
      {"Square", unary<xp::square>},
      {"Tan", unary<tan>},
      {"Add", part_by_part<operator+ >},
      {"AddV2", part_by_part<operator+ >},
      {"AddN", add_all},
      {"AccumulateNV2", add_all},
      {"Sub", part_by_part<operator- >},
      {"Mul", multiply},
      {"MulNoNan", safe_product},
      {"Div", binary<operator/ >},
      {"RealDiv", binary<operator/ >},
      {"DivNoNan", safe_quotient},
      {"FloorDiv", floor_quotient},
      {"TruncateDiv", truncated_quotient},
      {"FloorMod", binary<remainder>},
      {"Mod", binary<fmod>},
      {"TruncateMod", binary<fmod>},
      {"Pow", binary<pow>},
      {"Atan2", from_arrays<xp::atan2>},
      {"SquaredDifference", squared_difference},
      {"Xdivy", x_over_y},
      {"Xlogy", x_log_y},
      {"Xlog1py", x_log1p_y},
      {"Maximum", binary<maximum>},
      {"Minimum", binary<minimum>},
      {"ClipByValue", clamp},
      {"Equal", binary<equal>},
      {"NotEqual", binary<differs>},
      {"ApproximateEqual", is_near},
      {"Less", binary<less>},
      {"LessEqual", binary<less_equal>},
      {"Greater", binary<greater>},
      {"GreaterEqual", binary<greater_equal>},
      {"IsFinite", unary<xp::isfinite>},
      {"IsInf", unary<xp::isinf>},
      {"IsNan", unary<isnan>},
      {"LogicalAnd", binary<bitwise_and>},
      {"LogicalOr", binary<bitwise_or>},
      {"LogicalNot", unary<logical_not>},
      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"Invert", unary<xp::bitwise_invert>},
      {"LeftShift", shift<xp::bitwise_left_shift>},
      {"RightShift", shift<xp::bitwise_right_shift>},
      {"Select", choose_rows},
      {"SelectV2", choose},
      {"Cast", convert},
      {"Bitcast", reinterpret},
  };
}

}  // namespace tercel::tensorflow
