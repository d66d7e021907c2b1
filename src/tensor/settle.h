#pragma once

// A tracked node settles when it is computed: it becomes an `Input` that holds its elements, and
// drops its operands. Its fingerprint stays, and it was not constant before, so all that its users
// know of it remains true. Any other node, and one that is recorded, keeps its kind and operands,
// and has the elements on the side. Nodes that models and plans share therefore never change.

#include <span>
#include <vector>

#include "tensor/walk.h"

namespace tercel {

/// Computes `roots`, none of which is unbound, and gives their elements. The roots keep them if
/// they are tracked, or `all_keep`. So does each tracked tensor on the way that is still held,
/// unless it is cheap and on the way for the first time.
std::vector<Array> settle(std::span<const Tensor> roots, bool all_keep);

/// If the new node `x` is a contiguous slice of a computed tensor, gives it that stretch of the
/// elements. A loop over batches would otherwise need a plan for each. Returns whether it did.
bool share_slice(const Tensor& x);

/// The entries that a plan for that would have as its outputs.
std::vector<int> outputs_for(const Walk& walk);

/// Throws if `x` is missing, or depends on a placeholder.
void require_bound(const Tensor& x);

}  // namespace tercel
