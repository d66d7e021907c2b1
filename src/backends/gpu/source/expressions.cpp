#include "backends/gpu/source/expressions.h"

#include <fmt/format.h>

#include <array>
#include <numbers>

#include "core/fail.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;
using fmt::format;

bool is_signed(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }

std::string literal(DType dtype, double value) {
  return format("{:.17e}{}", value, dtype == DType::f32 ? "f" : "");
}

/// The least or the greatest value of an integer type.
std::string limit(DType dtype, bool greatest) {
  const uint64_t ones = ~uint64_t{0} >> (64 - 8 * size_of(dtype));
  const uint64_t most = is_signed(dtype) ? ones >> 1 : ones;
  if (greatest) return format("({}){}ul", type_name(dtype), most);
  return is_signed(dtype) ? format("({})(-{}l - 1)", type_name(dtype), most) : "0";
}

/// Integers wrap, so they are added and multiplied without a sign.
std::string wrapping(DType dtype, std::string_view a, char sign, std::string_view b) {
  if (is_float(dtype)) return format("({} {} {})", a, sign, b);
  return format("({0})(({1}){2} {3} ({1}){4})", type_name(dtype),
                size_of(dtype) == 8 ? "u64" : "u32", a, sign, b);
}

std::string negated(DType dtype, std::string_view x) {
  return is_float(dtype) ? format("(-{})", x) : wrapping(dtype, "0", '-', x);
}

std::string unary(U function, DType dtype, std::span<const std::string> operands) {
  const std::string& x = operands[0];
  const auto number = [&](double value) { return literal(dtype, value); };
  const auto times_logistic = [](std::string_view factor, std::string_view of) {
    return format("{} / (1 + exp(-{}))", factor, of);
  };
  switch (function) {
    case U::abs:
      if (is_float(dtype)) return format("fabs({})", x);
      // LLVM turns the plain choice into an intrinsic that Oclgrind lacks.
      return wrapping(dtype, x, '*', format("({})", unary(U::sign, dtype, operands)));
    case U::negative: return negated(dtype, x);
    case U::sign: return format("{0} < 0 ? ({1})-1 : {0} > 0 ? 1 : {0}", x, type_name(dtype));
    case U::logical_not: return format("{} == 0", x);
    case U::round: return format("rint({})", x);
    case U::isnan: return format("isnan({}) != 0", x);
    case U::sigmoid: return times_logistic("1", x);
    case U::silu: return times_logistic(x, x);
    case U::gelu: return format("{0} / 2 * erfc({0} * {1})", x, number(-1 / std::numbers::sqrt2));
    case U::gelu_tanh:
      return times_logistic(x,
                            format("({1} * ({0} + {2} * {0} * {0} * {0}))", x,
                                   number(2 * std::sqrt(2 / std::numbers::pi)), number(0.044715)));
    case U::hard_swish:
      return format("{0} * fmin(fmax({0} / 6 + {1}, {2}), {3})", x, number(0.5), number(0),
                    number(1));
    case U::leaky_relu: return format("{0} < 0 ? {1} * {0} : {0}", x, operands[1]);
    case U::clip:
      return format("{2} < {0} || ({2} < {1} && {0} == {0}) ? {2} : {0} < {1} ? {1} : {0}", x,
                    operands[1], operands[2]);
    default: return format("{}({})", name_of(function), x);  // as C names it
  }
}

std::string divided(DType dtype, std::string_view a, std::string_view b) {
  if (is_float(dtype)) return format("({} / {})", a, b);
  if (!is_signed(dtype)) return format("({1} == 0 ? 0 : {0} / {1})", a, b);
  return format("({1} == 0 ? 0 : {1} == -1 ? {2} : {0} / {1})", a, b, negated(dtype, a));
}

std::string truncated_rest(DType dtype, std::string_view a, std::string_view b) {
  if (is_float(dtype)) return format("fmod({}, {})", a, b);
  return format("({1} == 0{2} ? 0 : {0} % {1})", a, b,
                is_signed(dtype) ? format(" || {} == -1", b) : "");
}

std::string floored_rest(DType dtype, std::string_view a, std::string_view b) {
  const std::string rest = truncated_rest(dtype, a, b);
  const std::string zero = is_float(dtype) ? format("copysign({}, {})", rest, b) : "0";
  return format("{0} == 0 ? {1} : ({0} < 0) != ({2} < 0) ? {0} + {2} : {0}", rest, zero, b);
}

std::string power(DType dtype, std::string_view a, std::string_view b) {
  if (is_float(dtype)) return format("pow({}, {})", a, b);
  return format("{1} < 0 && {0} != 1 && {0} != -1 ? 0 : integer_power((u64){0}, (u64){1})", a, b);
}

std::string binary(B function, DType dtype, std::string_view a, std::string_view b) {
  switch (function) {
    case B::add: return wrapping(dtype, a, '+', b);
    case B::subtract: return wrapping(dtype, a, '-', b);
    case B::multiply: return wrapping(dtype, a, '*', b);
    case B::divide: return divided(dtype, a, b);
    case B::pow: return power(dtype, a, b);
    case B::remainder: return floored_rest(dtype, a, b);
    case B::fmod: return truncated_rest(dtype, a, b);
    case B::maximum: return format("({0} > {1} || {0} != {0} ? {0} : {1})", a, b);
    case B::minimum: return format("({0} < {1} || {0} != {0} ? {0} : {1})", a, b);
    case B::equal: return format("{} == {}", a, b);
    case B::less: return format("{} < {}", a, b);
    case B::less_equal: return format("{} <= {}", a, b);
    case B::bitwise_and: return format("{} & {}", a, b);
    case B::bitwise_or: return format("{} | {}", a, b);
    case B::bitwise_xor: break;
  }
  return format("{} ^ {}", a, b);
}

std::string with_bits_kept(DType from, DType to, std::string_view x) {
  const auto is_native_float = [](DType dtype) { return is_float(dtype) && size_of(dtype) >= 4; };
  std::string bits = is_native_float(from) ? format("bits_of_{}({})", type_name(from), x)
                                           : format("({}){}", type_name(bits_type(from)), x);
  return is_native_float(to) ? format("{}_of_bits({})", type_name(to), bits) : bits;
}

std::string_view narrow_name(DType dtype) { return dtype == DType::f16 ? "f16" : "bf16"; }

}  // namespace

std::string_view type_name(DType dtype) {
  // In the order of DType.
  constexpr std::array names{"f32", "f64", "u16", "u16", "i8",  "i16",
                             "i32", "i64", "u8",  "u16", "u32", "u64"};
  return dtype <= DType::u64 ? names.at(static_cast<size_t>(dtype)) : "u8";
}

DType bits_type(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

DType working_type(DType dtype) { return is_narrow_float(dtype) ? DType::f32 : dtype; }

DType total_type(DType dtype) {
  return is_float(dtype) || dtype == DType::u64 ? working_type(dtype) : DType::i64;
}

std::string converted(DType from, DType to, std::string_view x) {
  if (from == to) return std::string(x);
  if (is_narrow_float(from)) {
    return converted(DType::f32, to, format("f32_of_{}({})", narrow_name(from), x));
  }
  if (to == DType::f16 && from == DType::f64) return format("f16_of_f64({})", x);
  if (is_narrow_float(to)) return format("{}_of_f32((f32)({}))", narrow_name(to), x);
  if (to == DType::boolean) return format("(u8)(({}) != 0)", x);
  if (!is_float(from) || is_float(to)) return format("({})({})", type_name(to), x);
  return format("({0} >= ({1}){3} ? {3} : {0} <= ({1}){4} ? {4} : isnan({0}) ? 0 : ({2}){0})", x,
                type_name(from), type_name(to), limit(to, true), limit(to, false));
}

std::string neutral(Merge merge, DType dtype) {
  if (merge != Merge::maximum && merge != Merge::minimum)
    return merge == Merge::multiply ? "1" : "0";
  const bool greatest = merge == Merge::minimum;
  if (is_float(dtype)) return greatest ? "INFINITY" : "-INFINITY";
  if (dtype == DType::boolean) return greatest ? "1" : "0";
  return limit(dtype, greatest);
}

std::string merged(Merge merge, DType dtype, std::string_view a, std::string_view b) {
  switch (merge) {
    case Merge::add: return binary(B::add, dtype, a, b);
    case Merge::multiply: return binary(B::multiply, dtype, a, b);
    case Merge::maximum: return binary(B::maximum, dtype, a, b);
    case Merge::minimum: return binary(B::minimum, dtype, a, b);
    case Merge::replace: break;
  }
  return std::string(b);
}

bool has_expression(const Tensor& x) {
  const auto* cast = as<kind::Cast>(x);
  return cast == nullptr || cast->keeps_bits ||
         !(is_minute(x.dtype()) || is_minute(input_of(x).dtype()));
}

std::string expression(const Tensor& x, std::span<const std::string> operands) {
  const DType from = input_of(x).dtype();
  if (is<kind::Select>(x))
    return format("{} != 0 ? {} : {}", operands[0], operands[1], operands[2]);
  if (const auto* cast = as<kind::Cast>(x)) {
    return (cast->keeps_bits ? with_bits_kept : converted)(from, x.dtype(), operands[0]);
  }
  if (is<kind::Quantize>(x)) {
    return converted(DType::f32, x.dtype(),
                     format("(rint({} / {}) + {})", operands[0], operands[1], operands[2]));
  }
  if (is<kind::Dequantize>(x)) {
    return format("(f32)({} - {}) * {}", operands[0], operands[2], operands[1]);
  }
  const DType working = working_type(from);
  std::vector<std::string> wide(operands.begin(), operands.end());
  for (std::string& operand : std::span(wide).first(inputs_of(x).size())) {
    operand = converted(from, working, operand);
  }
  const std::string value = is<kind::Unary>(x)
                                ? unary(as<kind::Unary>(x)->function, working, wide)
                                : binary(as<kind::Binary>(x)->function, working, wide[0], wide[1]);
  return converted(working_type(x.dtype()), x.dtype(), value);
}

std::vector<Array> parameters_of(const Tensor& x) {
  if (!is(x, U::leaky_relu) && !is(x, U::clip)) return {};
  const kind::Unary& unary = *as<kind::Unary>(x);
  const DType working = working_type(x.dtype());
  return {Array::scalar(working, unary.alpha), Array::scalar(working, unary.beta)};
}

}  // namespace tercel::gpu
