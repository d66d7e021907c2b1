#pragma once

// Builders of the kinds that work on 8-bit integers. The other widths are spelled in plain kinds.

#include "graph/node.h"

namespace tercel {

constexpr bool is_byte(DType dtype) { return dtype == DType::u8 || dtype == DType::i8; }

/// From f32, to the type of `zero_point`.
Tensor quantize_bytes(const Tensor& x, const Tensor& scale, const Tensor& zero_point);
Tensor dequantize_bytes(const Tensor& x, const Tensor& scale, const Tensor& zero_point);

/// The matmul or convolution `like`, in int32, of `a - a_zero` and `b - b_zeros`. There is one
/// `a_zero`, and `b_zeros` broadcasts to the result along its features.
Tensor quantized_layer(const Tensor& like, const Tensor& a, const Tensor& b, const Tensor& a_zero,
                       const Tensor& b_zeros);

}  // namespace tercel
