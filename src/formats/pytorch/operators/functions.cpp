// Functions of one element, and conversions.

#include <cmath>
#include <numbers>

#include "formats/pytorch/operators/common.h"
#include "ops/precision.h"

namespace tercel::pytorch {
namespace {

using Unary = Tensor (*)(const Tensor&);
using std::numbers::pi;

Tensor floats(Args a) { return a.as(a.common_type({"self"}, true), "self"); }

template <Unary function>
Tensor unary(Args a) {
  return function(a.self());
}

template <Unary function>
Tensor of_floats(Args a) {
  return function(floats(a));
}

/// Python rounds a number to an integer, where a tensor keeps its type.
template <Unary function>
Tensor to_whole(Args a) {
  return a.is_number("self") ? cast(function(a.self()), DType::i64) : function(a.self());
}

Tensor round_to_decimals(Args a) {
  const double unit = std::pow(10.0, static_cast<double>(a.integer("decimals", 0)));
  return unit == 1 ? round(a.self()) : round(a.self() * unit) / unit;
}

Tensor signum(Args a) {
  const Tensor x = a.self();
  return x.dtype() == DType::boolean ? x : where(isnan(x), 0, sign(x));
}

Tensor logarithm_to_base(Args a) { return log(floats(a)) / log(a.as(DType::f64, "base")); }

Tensor logit(Args a) {
  const Tensor x = a.has("eps") ? clip(floats(a), a.real("eps"), 1 - a.real("eps")) : floats(a);
  return log(x / (1 - x));
}

Tensor sinc(Args a) {
  const Tensor angle = floats(a) * pi;
  return where(equal(angle, 0), 1, sin(angle) / angle);
}

Tensor nan_to_number(Args a) {
  Tensor x = a.self();
  if (!is_float(x.dtype())) return x;
  const double most = ops::largest_finite(x.dtype());
  const Tensor finite = where(equal(x, infinity), a.real("posinf", most),
                              where(equal(x, -infinity), a.real("neginf", -most), x));
  return where(isnan(x), a.real("nan", 0), finite);
}

Tensor convert(Args a) { return cast(a.self(), a.dtype(a.self().dtype())); }
Tensor convert_like(Args a) { return cast(a.self(), a.tensor("other").dtype()); }

Tensor copy_into(Args a) {
  const Tensor x = a.self();
  Tensor source = a.as(x.dtype(), "src");
  while (source.rank() > x.rank()) source = squeeze(source, 0);
  return broadcast_to(source, x.shape());
}

}  // namespace

Rows function_rows() {
  constexpr Gives either = Gives::tensor_or_number;
  constexpr Gives converted = Gives::dense_view;
  return {
      {"abs absolute fabs", "self", unary<abs>, either},
      {"neg negative", "self", unary<negative>, either},
      {"positive pos", "self", first_argument, either},
      {"sign sgn", "self", signum},
      {"floor", "self", to_whole<floor>, either},
      {"ceil", "self", to_whole<ceil>, either},
      {"trunc fix", "self", to_whole<xp::trunc>, either},
      {"round", "self, decimals", round_to_decimals, either},
      {"frac", "self", [](Args a) { return a.self() - xp::trunc(a.self()); }},
      {"square", "self", unary<xp::square>},
      {"reciprocal", "self", unary<xp::reciprocal>},
      {"sqrt _sym_sqrt sym_sqrt", "self", of_floats<sqrt>, either},
      {"rsqrt", "self", [](Args a) { return 1 / sqrt(floats(a)); }},
      {"exp", "self", of_floats<exp>, either},
      {"exp2", "self", [](Args a) { return pow(2, floats(a)); }},
      {"expm1 special_expm1", "self", of_floats<expm1>, either},
      {"log", "self", of_floats<log>, either},
      {"log", "self:int, base:int", logarithm_to_base, either},
      {"log2", "self", of_floats<xp::log2>, either},
      {"log10", "self", of_floats<xp::log10>, either},
      {"log1p special_log1p", "self", of_floats<log1p>, either},
      {"logit special_logit", "self, eps", logit},
      {"sin", "self", of_floats<sin>, either},
      {"cos", "self", of_floats<cos>, either},
      {"tan", "self", of_floats<tan>, either},
      {"asin arcsin", "self", of_floats<asin>, either},
      {"acos arccos", "self", of_floats<acos>, either},
      {"atan arctan", "self", of_floats<atan>, either},
      {"sinh", "self", of_floats<sinh>, either},
      {"cosh", "self", of_floats<cosh>, either},
      {"tanh", "self", of_floats<tanh>, either},
      {"asinh arcsinh", "self", of_floats<asinh>, either},
      {"acosh arccosh", "self", of_floats<acosh>, either},
      {"atanh arctanh", "self", of_floats<atanh>, either},
      {"sinc", "self", sinc},
      {"erf special_erf", "self", of_floats<erf>, either},
      {"erfc special_erfc", "self", [](Args a) { return 1 - erf(floats(a)); }, either},
      {"sigmoid special_expit", "self", of_floats<sigmoid>},
      {"deg2rad radians", "self", [](Args a) { return floats(a) * (pi / 180); }, either},
      {"rad2deg degrees", "self", [](Args a) { return floats(a) * (180 / pi); }, either},
      {"isnan", "self", unary<isnan>, either},
      {"isinf", "self", unary<xp::isinf>, either},
      {"isfinite", "self", unary<xp::isfinite>, either},
      {"isposinf", "self", [](Args a) { return equal(floats(a), infinity); }},
      {"isneginf", "self", [](Args a) { return equal(floats(a), -infinity); }},
      {"signbit", "self", unary<xp::signbit>},
      {"nan_to_num", "self, nan, posinf, neginf", nan_to_number},
      {"logical_not __not__ not_ sym_not", "self", unary<xp::logical_not>, either},
      {"bitwise_not", "self", unary<xp::bitwise_invert>},
      {"to", "self, other:Tensor, non_blocking, copy, memory_format", convert_like, converted},
      {"to", "self, device:str, dtype, non_blocking, copy, memory_format", convert, converted},
      {"to", "self, device:None, dtype:int, non_blocking, copy", convert, converted},
      {"to", "self, non_blocking:bool, copy", first_argument, converted},
      {"to", "self, dtype, non_blocking, copy, memory_format", convert, converted},
      {"type_as", "self, other", convert_like, converted},
      {"_to_copy prims.convert_element_type", "self, dtype", convert},
      {"clone lift_fresh_copy", "self", first_argument},
      {"copy", "self, src, non_blocking", copy_into},
      {"fill", "self, value",
       [](Args a) { return broadcast_to(a.as(a.self().dtype(), "value"), a.self().shape()); }},
  };
}

}  // namespace tercel::pytorch
