#include "ops/quantization.h"
#include "core/shapes.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "formats/onnx/operators/windows.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

/// An optional operand with one value for all of `x`, or one for each position along `axis`.
Tensor parameter(const Call& call, int index, const Tensor& x, int64_t axis) {
  if (!call.has_input(index)) return {};
  const Tensor& values = call.input(index);
  if (values.size() == 1) return reshape(values, {});
  return values.rank() == 1 ? ops::along(values, axis, x) : values;
}

Tensor single(const Call& call, int index) {
  return call.has_input(index) ? reshape(call.input(index), {}) : Tensor{};
}

/// A scale or zero point of QuantizeLinear or DequantizeLinear, which may also go by blocks.
Tensor linear_parameter(const Call& call, int index) {
  if (!call.has_input(index)) return {};
  const Tensor& x = call.input(0);
  const int64_t axis = call.integer("axis", 1);
  const int64_t block = std::min(call.integer("block_size", 0), x.size());
  Tensor values = call.input(index);
  if (x.size() == 0) return scalar(values.dtype(), 1);
  if (block == 0 || values.size() == 1) {
    values = parameter(call, index, x, axis);
  } else {
    require(block > 0 && values.rank() == x.rank() &&
                values.extent(axis) == ceil_div(x.extent(axis), block),
            "{} values do not describe {} in blocks of {}", values.shape(), x.shape(), block);
    values =
        slice(ops::repeat(values, axis, std::min(block, x.extent(axis))), axis, 0, x.extent(axis));
  }
  require(broadcasts_to(values.shape(), x.shape()), "{} values do not describe {}",
          call.input(index).shape(), x.shape());
  return values;
}

/// The type that an attribute names, in which 0 means the default.
DType type_attribute(const Call& call, std::string_view name, DType fallback) {
  const int64_t code = call.integer(name, 0);
  return code != 0 ? dtype_from_code(code) : fallback;
}

/// A scale may be a power of two, in a type that has no arithmetic.
Tensor linear_scale(const Call& call) {
  const Tensor scale = linear_parameter(call, 1);
  return is_minute(scale.dtype()) ? ops::widened(scale) : scale;
}

Tensor quantize_linear(const Call& call) {
  const ops::Quantization linear{linear_scale(call), linear_parameter(call, 2)};
  const Tensor x = cast(call.input(0), type_attribute(call, "precision", linear.scale.dtype()));
  const DType implied = linear.zero_point ? linear.zero_point.dtype() : DType::u8;
  const DType dtype = type_attribute(call, "output_dtype", implied);
  require(!linear.zero_point || dtype == implied, "a zero point of {} does not fit a result of {}",
          implied, dtype);
  return ops::quantize(is_float(x.dtype()) ? x : ops::widened(x), linear, dtype,
                       flag(call, "saturate", true));
}

Tensor dequantize_linear(const Call& call) {
  const Tensor scale = linear_scale(call);
  return cast(ops::dequantize(call.input(0), {ops::widened(scale), linear_parameter(call, 2)}),
              type_attribute(call, "output_dtype", scale.dtype()));
}

std::vector<Tensor> dynamic_quantize_linear(const Call& call) {
  const ops::Quantization fitted = ops::fit_uint8(call.input(0));
  return {ops::quantize(call.input(0), fitted, DType::u8), fitted.scale, fitted.zero_point};
}

/// An operand less its zero point, which may vary along `axis`.
Tensor centered(const Call& call, int index, int zero_point, int64_t axis) {
  return ops::centered(call.input(index), parameter(call, zero_point, call.input(index), axis));
}

Tensor integer_matmul(const Call& call) {
  return matmul(centered(call, 0, 2, -2), centered(call, 1, 3, -1));
}

Tensor integer_conv(const Call& call) {
  return convolve(call, ops::centered(call.input(0), single(call, 2)), centered(call, 1, 3, 0), {});
}

Tensor quantized_matmul(const Call& call) {
  const Tensor sums = matmul(centered(call, 0, 2, -2), centered(call, 3, 5, -1));
  const Tensor scale =
      ops::widened(parameter(call, 1, sums, -2)) * ops::widened(parameter(call, 4, sums, -1));
  return ops::requantize(sums, scale, {parameter(call, 6, sums, -2), parameter(call, 7, sums, -2)});
}

Tensor quantized_conv(const Call& call) {
  const Tensor sums = convolve(call, ops::centered(call.input(0), single(call, 2)),
                               centered(call, 3, 5, 0), call.optional_input(8));
  return ops::requantize(sums, single(call, 1) * parameter(call, 4, sums, 1),
                         {single(call, 6), single(call, 7)});
}

}  // namespace

Family quantization_operators() {
  return {
      {"ConvInteger", integer_conv},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize_linear},
      {"MatMulInteger", integer_matmul},
      {"QLinearConv", quantized_conv},
      {"QLinearMatMul", quantized_matmul},
      {"QuantizeLinear", quantize_linear},
  };
}

}  // namespace tercel::onnx
