#pragma once

#include "program/call.h"
#include "tercel/window.h"

namespace tercel::tflite {

/// A window of those `sizes`, with the step's strides, dilations and padding. `x` has its channels
/// first.
Window window_over(const Call& call, const Tensor& x, const Shape& sizes);

}  // namespace tercel::tflite
