#pragma once

#include <span>
#include <vector>

#include "tercel/array.h"
#include "tercel/tensor.h"

namespace tercel {

/// Computes tensors on the CPU, into new arrays. They may depend on `data` and on constants, but
/// not on a `placeholder`. A graph that differs from an earlier one only in the elements of its
/// `data` reuses that one's plan.
std::vector<Array> evaluate(std::span<const Tensor> tensors);
Array evaluate(const Tensor& tensor);

}  // namespace tercel
