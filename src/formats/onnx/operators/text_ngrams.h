#pragma once

#include "program/call.h"

namespace tercel::onnx {

/// TfIdfVectorizer.
Tensor count_ngrams(const Call& call);

}  // namespace tercel::onnx
