// Functions of two or three elements. They serve Python's numbers too.

#include <cmath>

#include "formats/pytorch/operators/common.h"
#include "graph/node.h"

namespace tercel::pytorch {
namespace {

using Binary = Tensor (*)(const xp::Term&, const xp::Term&);

template <Binary function, bool floats = false>
Tensor binary(Args a) {
  const auto [x, y] = a.pair(floats);
  return function(x, y);
}

template <Binary function>
Tensor on_truths(Args a) {
  return function(a.tensor("self"), a.tensor("other"));
}

/// An optional number may be None.
template <bool wanted>
Tensor equality(Args a) {
  if (a.has("self") && a.has("other")) return binary<wanted ? xp::equal : xp::not_equal>(a);
  return scalar(DType::boolean, (a.has("self") == a.has("other")) == wanted ? 1 : 0);
}

/// Python's booleans add up as integers.
std::array<Tensor, 2> summands(Args a) {
  const auto [x, y] = a.pair();
  if (x.dtype() != DType::boolean || !a.is_number("self") || !a.is_number("other")) return {x, y};
  return {cast(x, DType::i64), cast(y, DType::i64)};
}

Tensor add(Args a) {
  const auto [x, y] = summands(a);
  const Tensor addend = scaled(a, y, "alpha");
  return x.dtype() == DType::boolean ? bitwise_or(x, addend) : x + addend;
}

Tensor subtract(Args a) {
  const auto [x, y] = summands(a);
  return x - scaled(a, y, "alpha");
}

Tensor subtract_from_other(Args a) {
  const auto [x, y] = a.pair();
  return y - scaled(a, x, "alpha");
}

Tensor divide(Args a) {
  const std::string mode = a.text("rounding_mode");
  const auto [x, y] = a.pair(mode.empty());
  if (mode.empty()) return x / y;
  require(mode == "floor" || mode == "trunc", "there is no rounding mode {:?}", mode);
  return mode == "floor" ? xp::floor_divide(x, y) : xp::trunc(x / y);
}

Tensor divide_as_of_old(Args a) {
  const auto [x, y] = a.pair(a.is_number("self") && a.is_number("other"));
  return x / y;
}

Tensor truncated_remainder(Args a) {
  const auto [x, y] = a.pair();
  return fmod(x, y);
}

Tensor power(Args a) {
  const DType dtype = a.common_type({"self", "exponent"});
  const Tensor x = a.as(dtype, "self");
  if (is_float(dtype) && a.is_number("exponent") && a.is_fixed("exponent")) {
    const double exponent = a.real("exponent");
    if (exponent == 0.5) return sqrt(x);
    if (exponent == -0.5) return 1 / sqrt(x);
    if (exponent == -1) return 1 / x;
  }
  return pow(x, a.as(dtype, "exponent"));
}

Tensor python_power(Args a) { return pow(a.as(DType::f64, "self"), a.as(DType::f64, "other")); }

template <Binary extreme>
Tensor extreme_number(Args a) {
  const auto [x, y] = a.pair();
  return where(isnan(x), y, where(isnan(y), x, extreme(x, y)));
}

Tensor clamp(Args a) {
  const DType dtype = a.common_type({"self", "min", "max"});
  const auto bound = [&](std::string_view name) -> std::optional<xp::Term> {
    if (!a.has(name)) return {};
    if (is_float(dtype) && a.is_number(name) && a.is_fixed(name)) return a.real(name);
    return a.as(dtype, name);
  };
  return xp::clip(a.as(dtype, "self"), bound("min"), bound("max"));
}

/// Whether this is how core ATen spells `_safe_softmax`: zeros where all the scores are -infinity.
bool guards_softmax(const Tensor& condition, const Tensor& zeros, const Tensor& weights) {
  const auto* softmax = as<kind::Softmax>(weights);
  if (softmax == nullptr || softmax->logarithm || !is(condition, UnaryFunction::logical_not))
    return false;
  const Tensor is_open = logical_not(equal(input_of(weights), -infinity));
  return same(input_of(condition), xp::any(is_open, Axes{softmax->axis}, true)) &&
         same(zeros, full(weights.dtype(), weights.shape(), 0));
}

Tensor choose(Args a) {
  const auto [yes, no] = a.pair();
  const bool has_tensor = !a.is_number("self") || !a.is_number("other");
  const DType dtype = is_float(yes.dtype()) && !has_tensor ? DType::f32 : yes.dtype();
  const Tensor condition = a.as(DType::boolean, "condition");
  if (guards_softmax(condition, yes, no)) return without_nan(no);
  return where(condition, cast(yes, dtype), cast(no, dtype));
}

Tensor fill_masked(Args a) {
  const Tensor x = a.self();
  return where(a.as(DType::boolean, "mask"), a.as(x.dtype(), "value"), x);
}

Tensor interpolate(Args a) {
  const DType dtype = a.common_type({"self", "end"});
  const Tensor start = a.as(dtype, "self");
  const Tensor end = a.as(dtype, "end");
  const Tensor weight = a.as(dtype, "weight");
  // From the nearer end, so that both ends are exact.
  return where(less(abs(weight), 0.5), start + weight * (end - start),
               end - (end - start) * (1 - weight));
}

template <Binary function>
Tensor add_combination(Args a) {
  const DType dtype = a.common_type({"self", "tensor1", "tensor2"});
  return a.as(dtype, "self") +
         function(scaled(a, a.as(dtype, "tensor1"), "value"), a.as(dtype, "tensor2"));
}

Tensor times_logarithm(Args a) {
  const auto [x, y] = a.pair(true);
  return where(bitwise_and(equal(x, 0), logical_not(isnan(y))), 0, x * log(y));
}

Tensor is_close(Args a) {
  const auto [x, y] = a.pair(true);
  const Tensor distance = abs(x - y);
  const Tensor near = less_equal(distance, a.real("atol", 1e-8) + abs(y * a.real("rtol", 1e-5)));
  const Tensor close = bitwise_or(equal(x, y), bitwise_and(near, xp::isfinite(distance)));
  return a.flag("equal_nan") ? bitwise_or(close, bitwise_and(isnan(x), isnan(y))) : close;
}

}  // namespace

Rows arithmetic_rows() {
  constexpr Gives either = Gives::tensor_or_number;
  constexpr std::string_view two = "self, other";
  return {
      {"add", "self, other, alpha", add, either},
      {"sub subtract", "self, other, alpha", subtract, either},
      {"rsub", "self, other, alpha", subtract_from_other},
      {"mul multiply", two, binary<xp::multiply>, either},
      {"div divide true_divide truediv", "self, other, rounding_mode", divide, either},
      {"_old_div", two, divide_as_of_old, either},
      {"floor_divide floordiv", two, binary<xp::floor_divide>, either},
      {"remainder mod", two, binary<xp::remainder>, either},
      {"fmod", two, truncated_remainder, either},
      {"pow", "self, exponent", power, either},
      {"float_power", two, python_power, either},
      {"atan2 arctan2", two, binary<xp::atan2, true>, either},
      {"copysign", two, binary<xp::copysign, true>, either},
      {"hypot", two, binary<xp::hypot, true>},
      {"logaddexp", two, binary<xp::logaddexp, true>},
      {"xlogy", two, times_logarithm},
      {"maximum sym_max", two, binary<xp::maximum>, either},
      {"minimum sym_min", two, binary<xp::minimum>, either},
      {"max", "self, other:Tensor", binary<xp::maximum>},
      {"min", "self, other:Tensor", binary<xp::minimum>},
      {"max", "self:int, other:int", binary<xp::maximum>, either},
      {"min", "self:int, other:int", binary<xp::minimum>, either},
      {"fmax", two, extreme_number<xp::maximum>},
      {"fmin", two, extreme_number<xp::minimum>},
      {"eq", two, equality<true>, either},
      {"ne not_equal", two, equality<false>, either},
      {"lt less", two, binary<xp::less>, either},
      {"le less_equal", two, binary<xp::less_equal>, either},
      {"gt greater", two, binary<xp::greater>, either},
      {"ge greater_equal", two, binary<xp::greater_equal>, either},
      {"isclose", "self, other, rtol, atol, equal_nan", is_close},
      {"logical_and", two, on_truths<xp::logical_and>},
      {"logical_or", two, on_truths<xp::logical_or>},
      {"logical_xor", two, on_truths<xp::logical_xor>},
      {"bitwise_and __and__ and_", two, binary<xp::bitwise_and>, either},
      {"bitwise_or __or__ or_", two, binary<xp::bitwise_or>, either},
      {"bitwise_xor __xor__", two, binary<xp::bitwise_xor>, either},
      {"bitwise_left_shift __lshift__ lshift", two, binary<xp::bitwise_left_shift>, either},
      {"bitwise_right_shift __rshift__ rshift", two, binary<xp::bitwise_right_shift>, either},
      {"clamp clip", "self, min, max", clamp},
      {"clamp_min", "self, min", clamp},
      {"clamp_max", "self, max", clamp},
      {"where", "condition, self:Tensor, other", choose},
      {"where", "condition, self:int, other", choose},
      {"masked_fill", "self, mask, value", fill_masked},
      {"lerp", "self, end, weight", interpolate},
      {"addcmul", "self, tensor1, tensor2, value", add_combination<xp::multiply>},
      {"addcdiv", "self, tensor1, tensor2, value", add_combination<xp::divide>},
  };
}

}  // namespace tercel::pytorch
