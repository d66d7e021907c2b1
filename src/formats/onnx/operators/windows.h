#pragma once

#include "program/call.h"
#include "tercel/window.h"

namespace tercel::onnx {

/// The window of those `sizes` that the step's attributes spell out, not yet checked.
Window stated_window(const Call& call, const Shape& sizes);
/// The same, checked against `x`.
Window checked_window(const Call& call, const Tensor& x, const Shape& sizes);

/// The convolution that the step's attributes describe. `bias` is optional.
Tensor convolve(const Call& call, const Tensor& x, const Tensor& weights, const Tensor& bias);

/// Likewise.
Tensor average_pool(const Call& call, const Tensor& x);

}  // namespace tercel::onnx
