#pragma once

#include "program/call.h"

namespace tercel::onnx {

/// The convolution that the step's attributes describe. `bias` is optional.
Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights, const Tensor& bias);

/// Likewise.
Tensor average_pool(const Call& call, const Tensor& x);

}  // namespace tercel::onnx
