#pragma once

#include "program/call.h"

namespace tercel::onnx {

/// The results of the step as an LSTM, with these weights in place of its operands 1 and 2.
std::vector<Tensor> lstm_with(const Call& call, const Tensor& input_weights,
                              const Tensor& recurrent_weights);

}  // namespace tercel::onnx
