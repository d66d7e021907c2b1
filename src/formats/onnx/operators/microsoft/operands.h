#pragma once

// What the operators of this domain have in common.

#include <optional>

#include "formats/onnx/operators/arguments.h"
#include "ops/quantization.h"

namespace tercel::onnx {

/// Throws an `unsupported` error that names a setting, if the step uses it.
void refuse_if(bool is_used, std::string_view setting);

/// What the standard's operator of that name makes of the step.
Tensor as_standard(const Call& call, std::string_view name);

/// An operand that must have one value for each feature of `x`.
Tensor per_feature(const Call& call, int index, const Tensor& x);
/// `x` plus such an operand, if it is there.
Tensor plus_bias(const Call& call, int index, const Tensor& x);

/// A scale and an optional zero point, with one value each or one a column.
ops::Quantization coding(const Call& call, int scale, int zero_point);

/// The product of what two quantized matrices stand for, in f32.
Tensor integer_product(const Tensor& a, const ops::Quantization& rows, const Tensor& b,
                       const ops::Quantization& columns);

/// The attribute "scale" of an attention operator, in which 0 means the usual one.
std::optional<double> attention_scale(const Call& call);

/// An image with its channels on axis 1, wherever the step has them, and the way back.
Tensor with_channels_first(const Tensor& x, bool channels_last);
Tensor with_channels_as_given(const Tensor& y, bool channels_last);

}  // namespace tercel::onnx
