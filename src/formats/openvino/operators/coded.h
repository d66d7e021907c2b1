#pragma once

// The format has no operator that dequantizes. It spells that out, as Convert, Subtract and
// Multiply, or leaves it to a FakeQuantize some way ahead of a layer. These functions find what an
// operand was made from, and give it again in the form that the rules for integers look for.

#include "program/call.h"

namespace tercel::openvino {

/// `x` as dequantized bytes, if it is spelled so or its values are known to be. Otherwise `x`.
Tensor layer_operand(const Call& call, const Tensor& x);

/// The same for the weights of a matmul of floats, which can then stay narrow. The products run
/// along `depth_axis`.
Tensor narrow_weights(const Call& call, const Tensor& weights, int depth_axis);

/// `take` along the first axis. Of a compressed table, only the rows that are taken are decoded.
Tensor take_rows(const Call& call, const Tensor& table, const Tensor& indices);

}  // namespace tercel::openvino
