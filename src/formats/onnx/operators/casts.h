#pragma once

#include "program/call.h"

namespace tercel::onnx {

/// `x` as Cast converts it, by the step's attributes "saturate" and "round_mode".
Tensor converted(const Call& call, const Tensor& x, DType dtype);

}  // namespace tercel::onnx
