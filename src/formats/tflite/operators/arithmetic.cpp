#include <cmath>

#include "formats/common_operators.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/axes.h"
#include "ops/fourier.h"
#include "tercel/array_api.h"

namespace tercel::tflite {
namespace {

template <Tensor (*function)(const Operand&, const Operand&)>
Tensor binary(const Call& call) {
  return finished(call, function(real(call, 0), real(call, 1)));
}

template <Tensor (*function)(const xp::Term&, const xp::Term&)>
Tensor of_array_api(const Call& call) {
  return stored(call, function(real(call, 0), real(call, 1)));
}

Tensor reciprocal_root(const Tensor& x) { return 1 / sqrt(x); }

Tensor squared_difference(const Operand& a, const Operand& b) { return xp::square(a - b); }

/// A list of conditions chooses whole rows.
Tensor select_rows(const Call& call) {
  const Tensor& x = call.input(1);
  if (call.input(0).rank() != 1 || x.rank() < 2) return choose(call);
  return where(ops::along(call.input(0), 0, x), x, call.input(2));
}

Tensor bucketize(const Call& call) {
  const Tensor x = cast(expand_dims(call.input(0), -1), DType::f64);
  const Tensor boundaries = cast(list_constant(call.attribute<Floats>("boundaries")), DType::f64);
  return sum(cast(logical_not(less(x, boundaries)), DType::i32), {-1});
}

Tensor convert(const Call& call) { return cast(call.input(0), declared_type(call)); }
Tensor reinterpret(const Call& call) { return bitcast(call.input(0), declared_type(call)); }

Tensor dequantize(const Call& call) { return cast(real(call, 0), DType::f32); }

Tensor quantize(const Call& call) {
  const ops::Quantization result = quantization_of(call, Side::output, 0);
  require(static_cast<bool>(result.scale), "its result has no scale");
  const ops::Quantization given = quantization_of(call, Side::input, 0);
  const Tensor x = given.scale ? ops::dequantize(call.input(0), given) : call.input(0);
  return ops::quantize(x, result, result.zero_point.dtype());
}

Tensor fake_quantize(const Call& call) {
  const auto bound = [&](std::string_view name) {
    return scalar(DType::f32, call.attribute<float>(name));
  };
  return ops::fake_quantize(call.input(0), bound("min"), bound("max"),
                            call.attribute<int64_t>("bits"), flag(call, "narrow_range"));
}

// A complex value comes and goes as two: its real part, and its imaginary part.

std::vector<Tensor> real_fft_2d(const Call& call) {
  const Shape lengths = shape_input(call, 1);
  require(lengths.size() == 2 && call.input(0).rank() >= 2, "it takes two lengths, not {}",
          lengths);
  const ops::Complex rows = ops::fft({call.input(0)}, lengths[1], true);
  if (lengths[0] == 1 && rows.real.extent(-2) == 1) return {rows.real, rows.imaginary};
  const ops::Complex y =
      ops::fft({matrix_transpose(rows.real), matrix_transpose(rows.imaginary)}, lengths[0], false);
  return {matrix_transpose(y.real), matrix_transpose(y.imaginary)};
}

template <int input>
Tensor operand(const Call& call) {
  return call.input(input);
}

Tensor magnitude(const Call& call) { return xp::hypot(call.input(0), call.input(1)); }

}  // namespace

Family arithmetic_operators() {
  return {
      {"ABS", on_reals<abs>},
      {"ADD", binary<operator+ >},
      {"ADD_N", add_all},
      {"ATAN2", of_array_api<xp::atan2>},
      {"BITCAST", reinterpret},
      {"BITWISE_XOR", binary<bitwise_xor>},
      {"BUCKETIZE", bucketize},
      {"CAST", convert},
      {"CEIL", on_reals<ceil>},
      {"COMPLEX_ABS", magnitude},
      {"COS", on_reals<cos>},
      {"DENSIFY", operand<0>},
      {"DEQUANTIZE", dequantize},
      {"DIV", binary<operator/ >},
      {"EQUAL", binary<equal>},
      {"EXP", on_reals<exp>},
      {"FAKE_QUANT", fake_quantize},
      {"FLOOR", on_reals<floor>},
      {"FLOOR_DIV", of_array_api<xp::floor_divide>},
      {"FLOOR_MOD", binary<remainder>},
      {"GREATER", binary<greater>},
      {"GREATER_EQUAL", binary<greater_equal>},
      {"IMAG", operand<1>},
      {"LESS", binary<less>},
      {"LESS_EQUAL", binary<less_equal>},
      {"LOG", on_reals<log>},
      {"LOGICAL_AND", binary<bitwise_and>},
      {"LOGICAL_NOT", unary<logical_not>},
      {"LOGICAL_OR", binary<bitwise_or>},
      {"MAXIMUM", binary<maximum>},
      {"MINIMUM", binary<minimum>},
      {"MUL", binary<operator*>},
      {"NEG", on_reals<negative>},
      {"NOT_EQUAL", of_array_api<xp::not_equal>},
      {"POW", binary<pow>},
      {"QUANTIZE", quantize},
      {"REAL", operand<0>},
      {"RFFT2D", real_fft_2d},
      {"RIGHT_SHIFT", of_array_api<xp::bitwise_right_shift>},
      {"ROUND", on_reals<round>},
      {"RSQRT", on_reals<reciprocal_root>},
      {"SELECT", select_rows},
      {"SELECT_V2", choose},
      {"SIGN", on_reals<sign>},
      {"SIN", on_reals<sin>},
      {"SQRT", on_reals<sqrt>},
      {"SQUARE", on_reals<xp::square>},
      {"SQUARED_DIFFERENCE", binary<squared_difference>},
      {"SUB", binary<operator- >},
  };
}

}  // namespace tercel::tflite
