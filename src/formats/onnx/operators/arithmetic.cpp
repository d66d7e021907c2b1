// Elementwise arithmetic, comparisons, logic and casts.

#include <limits>

#include "formats/common_operators.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/casts.h"
#include "formats/onnx/operators/families.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

using BinaryBuilder = Tensor (*)(const Operand&, const Operand&);

Tensor add(const Operand& a, const Operand& b) { return a + b; }
Tensor subtract(const Operand& a, const Operand& b) { return a - b; }
Tensor multiply(const Operand& a, const Operand& b) { return a * b; }
Tensor divide(const Operand& a, const Operand& b) { return a / b; }

/// Before opset 7, "axis" says where the second operand's axes start among the first's.
Tensor second_operand(const Call& call) {
  const Tensor& a = call.input(0);
  Tensor b = call.input(1);
  if (call.version() >= 7 || call.find_attribute<int64_t>("axis") == nullptr) return b;
  for (const int rank = a.rank() - axis_of(call, a, 0); b.rank() < rank;) b = expand_dims(b, -1);
  return b;
}

template <BinaryBuilder function>
Tensor binary(const Call& call) {
  return function(call.input(0), second_operand(call));
}

template <BinaryBuilder function>
Tensor variadic(const Call& call) {
  Tensor result = call.input(0);
  for (int i = 1; i < call.input_count(); ++i) result = function(result, call.input(i));
  return result;
}

Tensor average(const Call& call) {
  Tensor total = ops::widened(call.input(0));
  for (int i = 1; i < call.input_count(); ++i) total = total + ops::widened(call.input(i));
  return cast(total / call.input_count(), call.input(0).dtype());
}

Tensor reciprocal(const Call& call) { return 1 / call.input(0); }

Tensor mod(const Call& call) {
  return flag(call, "fmod") ? binary<fmod>(call) : binary<remainder>(call);
}

/// The exponent may have another type than the base, whose type the result takes.
Tensor power(const Call& call) {
  const Tensor& base = call.input(0);
  const Tensor exponent = second_operand(call);
  if (exponent.dtype() == base.dtype()) return pow(base, exponent);
  const bool whole = is_integer(base.dtype()) && is_integer(exponent.dtype());
  const Tensor wide = whole ? cast(base, DType::i64) : ops::widened(base);
  return cast(pow(wide, cast(exponent, wide.dtype())), base.dtype());
}

Tensor is_infinite(const Call& call) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = is_minute(call.input(0).dtype()) ? ops::widened(call.input(0)) : call.input(0);
  const bool above = flag(call, "detect_positive", true);
  const bool below = flag(call, "detect_negative", true);
  if (above != below) return equal(x, above ? infinity : -infinity);
  return above ? equal(abs(x), infinity) : full(DType::boolean, x.shape(), 0);
}

Tensor bitwise_not(const Call& call) { return -call.input(0) - 1; }

/// The operands are unsigned, and a power of two that overflows is 0, so long shifts give 0.
Tensor bit_shift(const Call& call) {
  const bool left = choice<bool>(call, "direction", {{"LEFT", true}, {"RIGHT", false}});
  const Tensor factor = pow(2, call.input(1));
  return left ? call.input(0) * factor : call.input(0) / factor;
}

/// The first version names the type, and later ones give its code.
DType target_type(const Call& call) {
  return call.version() < 6 ? dtype_from_name(call.attribute<std::string>("to"))
                            : dtype_from_code(call.attribute<int64_t>("to"));
}

Tensor cast_to(const Call& call) { return converted(call, call.input(0), target_type(call)); }
Tensor cast_like(const Call& call) { return converted(call, call.input(0), call.input(1).dtype()); }
Tensor cast_bits(const Call& call) { return bitcast(call.input(0), target_type(call)); }

/// Opset 9 has it on integers too.
Tensor error_function(const Call& call) {
  const Tensor& x = call.input(0);
  return is_integer(x.dtype()) ? cast(erf(ops::widened(x)), x.dtype()) : erf(x);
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
      {"Erf", error_function},
      {"Exp", unary<exp>},
      {"Floor", unary<floor>},
      {"Log", unary<log>},
      {"Round", unary<round>},
      {"Sign", unary<sign>},
      {"Sin", unary<sin>},
      {"Sinh", unary<sinh>},
      {"Sqrt", unary<sqrt>},
      {"Tan", unary<tan>},
      {"Neg", unary<negative>},
      {"Reciprocal", reciprocal},
      {"Add", binary<add>},
      {"Sub", binary<subtract>},
      {"Mul", binary<multiply>},
      {"Div", binary<divide>},
      {"Mod", mod},
      {"Pow", power},
      {"Sum", variadic<add>},
      {"Mean", average},
      {"Max", variadic<maximum>},
      {"Min", variadic<minimum>},
      {"Equal", binary<equal>},
      {"Less", binary<less>},
      {"LessOrEqual", binary<less_equal>},
      {"Greater", binary<greater>},
      {"GreaterOrEqual", binary<greater_equal>},
      {"IsInf", is_infinite},
      {"IsNaN", unary<isnan>},
      {"Not", unary<logical_not>},
      {"And", binary<bitwise_and>},
      {"Or", binary<bitwise_or>},
      {"Xor", binary<bitwise_xor>},
      {"BitwiseNot", bitwise_not},
      {"BitwiseAnd", binary<bitwise_and>},
      {"BitwiseOr", binary<bitwise_or>},
      {"BitwiseXor", binary<bitwise_xor>},
      {"BitShift", bit_shift},
      {"Where", choose},
      {"Cast", cast_to},
      {"CastLike", cast_like},
      {"BitCast", cast_bits},
  };
}

}  // namespace tercel::onnx
