// Quantization as `torch.export` has it, the simulated kind of quantization-aware training, and the
// layers of `torch.ao.nn.quantized`. A quantized tensor of theirs is held as the floats that it
// stands for, and rules put a layer between two such on the integer kernels.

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

Tensor on_byte_grid(const Tensor& x, const ops::Quantization& quantization) {
  return ops::dequantize(ops::quantize(x, quantization, DType::u8), quantization);
}

template <Row::One layer, bool rectifies = false>
Tensor quantized(Args a) {
  const Tensor y = layer(a);
  return on_byte_grid(rectifies ? relu(y) : y, quantization_of(a, DType::u8));
}

Tensor quantize_input(Args a) {
  constexpr int64_t quint8 = 13;
  if (a.integer("dtype") != quint8) fail(ErrorCode::unsupported, "it quantizes only to quint8");
  return quantized<first_argument>(a);
}

Tensor dense(Args a) { return linear(a.self(), a.tensor("weight"), a.optional("bias")); }
Tensor sum_of_two(Args a) { return a.self() + a.tensor("other"); }
Tensor product_of_two(Args a) { return a.self() * a.tensor("other"); }
Tensor joined(Args a) { return concat(a.sequence("tensors").items(), a.integer("dim")); }

Tensor dynamic_dense(Args a) {
  const Tensor x = a.self();
  const double steps = a.flag("reduce_range") ? 127 : 255;
  const Tensor least = minimum(xp::min(x), 0);
  const Tensor spacing = (maximum(xp::max(x), 0) - least) / steps;
  const Tensor scale = where(equal(spacing, 0), 1, spacing);
  const Tensor rounded = on_byte_grid(x, {scale, cast(round(-least / scale), DType::u8)});
  return dense(a.with_self(rounded));
}

}  // namespace

Rows quantization_rows() {
  constexpr std::string_view whole =
      "input, scale, zero_point, quant_min, quant_max, dtype, out_dtype";
  constexpr std::string_view by_channel =
      "input, scale, zero_point, axis, quant_min, quant_max, dtype, out_dtype";
  constexpr std::string_view of_conv =
      "input, weight:Tensor, bias, stride, padding, dilation, groups, scale, zero_point";
  constexpr std::string_view of_dense = "input, weight:Tensor, bias, scale, zero_point";
  constexpr std::string_view of_two = "self, other:Tensor, scale:int, zero_point";
  return {
      {"quantize_per_tensor", "self:Tensor, scale, zero_point, dtype", quantize_input},
      {"dequantize", "self:Tensor", first_argument},
      {"quantized.conv1d quantized.conv2d quantized.conv3d", of_conv, quantized<convolve>},
      {"quantized.conv1d_relu quantized.conv2d_relu quantized.conv3d_relu", of_conv,
       quantized<convolve, true>},
      {"quantized.linear", of_dense, quantized<dense>},
      {"quantized.linear_relu", of_dense, quantized<dense, true>},
      {"quantized.linear_dynamic", "input, weight:Tensor, bias, reduce_range", dynamic_dense},
      {"quantized.add", of_two, quantized<sum_of_two>},
      {"quantized.add_relu", of_two, quantized<sum_of_two, true>},
      {"quantized.mul", of_two, quantized<product_of_two>},
      {"quantized.cat", "tensors, dim, scale:int, zero_point", quantized<joined>},
      {"quantized_decomposed.quantize_per_tensor", whole, quantize},
      {"quantized_decomposed.quantize_per_channel", by_channel, quantize},
      {"quantized_decomposed.dequantize_per_tensor", whole, dequantize},
      {"quantized_decomposed.dequantize_per_channel", by_channel, dequantize},
      {"fake_quantize_per_tensor_affine", whole, simulate},
      {"fake_quantize_per_channel_affine", by_channel, simulate},
  };
}

}  // namespace tercel::pytorch
