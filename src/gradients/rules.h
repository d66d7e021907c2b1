#pragma once

// The gradient of each kind of node. The rules are written in the public functions, so they can be
// differentiated again and backends know nothing of them. None reads a value.

#include <span>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// Carries `seed`, the gradient at the result of `operation`, back to its operands. `operation` has
/// the kind and the operands, and `result` is the tensor that holds or will hold its value.
///
/// Gives a tensor of each operand's type and shape, or no tensor where the operand is not `wanted`
/// or no gradient flows, as into an index. Throws `unsupported` for a custom kernel without one.
std::vector<Tensor> operand_gradients(const Tensor& operation, const Tensor& result,
                                      const Tensor& seed, std::span<const bool> wanted);

/// The sum of two gradients of one tensor, either of which may be missing. Those that came through
/// neighbouring slices are joined, so cutting a tensor into n parts does not cost n passes over it.
Tensor add_gradients(const Tensor& a, const Tensor& b);

}  // namespace tercel
