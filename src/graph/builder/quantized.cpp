#include "graph/quantized.h"

#include "core/shapes.h"

namespace tercel {
namespace {

Tensor coded(kind::Any kind, DType dtype, const Tensor& x, const Tensor& scale,
             const Tensor& zero_point) {
  const Shape shape =
      broadcast_shapes(x.shape(), broadcast_shapes(scale.shape(), zero_point.shape()));
  return make_node(std::move(kind), {x, scale, zero_point}, dtype, shape);
}

}  // namespace

Tensor quantize_bytes(const Tensor& x, const Tensor& scale, const Tensor& zero_point) {
  return coded(kind::Quantize{}, zero_point.dtype(), x, scale, zero_point);
}

Tensor dequantize_bytes(const Tensor& x, const Tensor& scale, const Tensor& zero_point) {
  return coded(kind::Dequantize{}, DType::f32, x, scale, zero_point);
}

Tensor quantized_layer(const Tensor& like, const Tensor& a, const Tensor& b, const Tensor& a_zero,
                       const Tensor& b_zeros) {
  const auto* conv = as<kind::Conv>(like);
  return make_node(
      conv != nullptr ? kind::Any(kind::QuantizedConv{*conv}) : kind::QuantizedMatMul{},
      {a, b, a_zero, b_zeros}, DType::i32, like.shape());
}

}  // namespace tercel
