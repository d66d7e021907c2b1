// Quantization as `torch.export` has it, and the simulated kind of quantization-aware training.

#include "ops/quantization.h"

#include "formats/pytorch/operators/common.h"

namespace tercel::pytorch {
namespace {

ops::Quantization quantization_of(Args a, DType stored) {
  const auto parameter = [&](DType dtype, std::string_view name) {
    if (!a.has(name)) return Tensor();
    return a.has("axis") ? ops::along(a.as(dtype, name), a.integer("axis"), a.self())
                         : reshape(a.as(dtype, name), {});
  };
  return {parameter(DType::f32, "scale"), parameter(stored, "zero_point")};
}

Tensor quantize_to(Args a, DType dtype) {
  const Tensor codes = ops::quantize(cast(a.self(), DType::f32), quantization_of(a, dtype), dtype);
  const double least = a.real("quant_min");
  const double most = a.real("quant_max");
  const bool fills_byte = size_of(dtype) == 1 && most - least == 255;
  return fills_byte ? codes : clip(codes, least, most);
}

Tensor quantize(Args a) { return quantize_to(a, a.dtype(DType::i8)); }

Tensor dequantize(Args a) {
  return cast(ops::dequantize(a.self(), quantization_of(a, a.self().dtype())),
              a.dtype(DType::f32, "out_dtype"));
}

Tensor simulate(Args a) {
  return cast(ops::dequantize(quantize_to(a, DType::i32), quantization_of(a, DType::i32)),
              a.self().dtype());
}

}  // namespace

Rows quantization_rows() {
  constexpr std::string_view whole =
      "input, scale, zero_point, quant_min, quant_max, dtype, out_dtype";
  constexpr std::string_view by_channel =
      "input, scale, zero_point, axis, quant_min, quant_max, dtype, out_dtype";
  return {
      {"quantized_decomposed.quantize_per_tensor", whole, quantize},
      {"quantized_decomposed.quantize_per_channel", by_channel, quantize},
      {"quantized_decomposed.dequantize_per_tensor", whole, dequantize},
      {"quantized_decomposed.dequantize_per_channel", by_channel, dequantize},
      {"fake_quantize_per_tensor_affine", whole, simulate},
      {"fake_quantize_per_channel_affine", by_channel, simulate},
  };
}

}  // namespace tercel::pytorch
