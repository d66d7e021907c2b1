// Elementwise arithmetic, comparisons and logic.

#include <cmath>

#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "graph/node.h"
#include "ops/precision.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

/// The converter gives constants as many axes as the tensor beside them. Rewrites know a number, or
/// a bias, better without those.
Tensor without_leading_ones(Tensor x, const Tensor& other) {
  if (!is_constant(x) || is_constant(other) || x.rank() > other.rank()) return x;
  while (x.rank() > 0 && x.extent(0) == 1) x = squeeze(x, 0);
  return x;
}

std::pair<Tensor, Tensor> operands_of(const Call& call) {
  const Tensor& a = call.input(0);
  Tensor b = call.input(1);
  require(a.dtype() == b.dtype(), "its operands differ in type");
  if (mode<bool>(call, "auto_broadcast",
                 {{"numpy", false}, {"none", false}, {"explicit", false}, {"pdpd", true}})) {
    // PaddlePaddle says where the axes of the second operand start among those of the first.
    const int64_t axis = integer(call, "auto_broadcast.auto_broadcast_axis", -1);
    const int rank = axis < 0 ? b.rank() : a.rank() - resolve_axis(axis, a.rank());
    while (b.rank() > rank) b = squeeze(b, -1);
    while (b.rank() < rank) b = expand_dims(b, -1);
  }
  return {without_leading_ones(a, b), without_leading_ones(b, a)};
}

template <Tensor (*function)(const Operand&, const Operand&)>
Tensor binary(const Call& call) {
  const auto [a, b] = operands_of(call);
  return function(a, b);
}

template <Tensor (*function)(const xp::Term&, const xp::Term&)>
Tensor array_binary(const Call& call) {
  const auto [a, b] = operands_of(call);
  return function(a, b);
}

Tensor squared_difference(const Call& call) { return xp::square(binary<operator- >(call)); }

// OpenVINO honours the attribute only where it folds constants. Its converters count on that: they
// set it on quotients that have to be truncated too.
Tensor divide(const Call& call) {
  const bool floors = is_integer(call.input(0).dtype()) && is_set(call, "m_pythondiv", true) &&
                      is_constant(call.input(0)) && is_constant(call.input(1));
  return floors ? array_binary<xp::floor_divide>(call) : binary<operator/ >(call);
}

/// A function of floats, which on integers rounds its result.
template <Tensor (*function)(const Tensor&)>
Tensor real(const Call& call) {
  const Tensor& x = call.input(0);
  return is_float(x.dtype()) ? function(x) : cast(round(function(ops::widened(x))), x.dtype());
}

Tensor round_to_whole(const Call& call) {
  const Tensor& x = call.input(0);
  const bool to_even =
      mode<bool>(call, "mode", {{"half_to_even", true}, {"half_away_from_zero", false}});
  if (!is_float(x.dtype())) return x;
  return to_even ? round(x) : where(equal(abs(x - round(x)), 0.5), x + sign(x) / 2, round(x));
}

Tensor is_infinite(const Call& call) {
  const Tensor& x = call.input(0);
  const auto is_at = [&](std::string_view wanted, double infinity) {
    return is_set(call, wanted, true) ? equal(x, infinity) : full(DType::boolean, x.shape(), 0);
  };
  return bitwise_or(is_at("detect_negative", -HUGE_VAL), is_at("detect_positive", HUGE_VAL));
}

}  // namespace

Family arithmetic_operators() {
  return {
      {"Abs", unary<abs>},
      {"Acos", real<acos>},
      {"Acosh", real<acosh>},
      {"Asin", real<asin>},
      {"Asinh", real<asinh>},
      {"Atan", real<atan>},
      {"Atanh", real<atanh>},
      {"Ceiling", real<ceil>},
      {"Cos", real<cos>},
      {"Cosh", real<cosh>},
      {"Erf", real<erf>},
      {"Exp", real<exp>},
      {"Floor", real<floor>},
      {"Log", real<log>},
      {"Negative", unary<negative>},
      {"Round", round_to_whole},
      {"Sign", unary<sign>},
      {"Sin", real<sin>},
      {"Sinh", real<sinh>},
      {"Sqrt", real<sqrt>},
      {"Tan", real<tan>},

      {"Add", binary<operator+ >},
      {"Subtract", binary<operator- >},
      {"Multiply", binary<operator*>},
      {"Divide", divide},
      {"FloorMod", binary<remainder>},
      {"Mod", binary<fmod>},
      {"Power", binary<pow>},
      {"Maximum", binary<maximum>},
      {"Minimum", binary<minimum>},
      {"SquaredDifference", squared_difference},

      {"Equal", binary<equal>},
      {"NotEqual", array_binary<xp::not_equal>},
      {"Less", binary<less>},
      {"LessEqual", binary<less_equal>},
      {"Greater", binary<greater>},
      {"GreaterEqual", binary<greater_equal>},
      {"IsFinite", unary<xp::isfinite>},
      {"IsInf", is_infinite},
      {"IsNaN", unary<isnan>},
      {"Select", choose},

      {"LogicalNot", unary<xp::logical_not>},
      {"LogicalAnd", array_binary<xp::logical_and>},
      {"LogicalOr", array_binary<xp::logical_or>},
      {"LogicalXor", array_binary<xp::logical_xor>},
      {"Xor", array_binary<xp::logical_xor>},
      {"BitwiseNot", unary<xp::bitwise_invert>},
      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"BitwiseLeftShift", array_binary<xp::bitwise_left_shift>},
      {"BitwiseRightShift", array_binary<xp::bitwise_right_shift>},
  };
}

}  // namespace tercel::openvino
