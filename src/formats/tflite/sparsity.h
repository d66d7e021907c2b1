#pragma once

#include "formats/tflite/table.h"
#include "tercel/tensor.h"

namespace tercel::tflite {

/// Zeros of that `shape`, with `values` where `sparsity` puts them.
Tensor densified(const Tensor& values, const Table& sparsity, const Shape& shape);

}  // namespace tercel::tflite
