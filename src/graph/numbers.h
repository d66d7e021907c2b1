#pragma once

#include "graph/node.h"

namespace tercel {

/// As `scalar`, for a number that is only ever an operand. A thread's recent ones share their
/// nodes, which spares a loop most of its allocations, so no gradient can be taken by one.
Tensor shared_number(DType dtype, double value);

inline bool is_shared_number(const Tensor& x) { return life_of(x).detached && !is_tracked(x); }

}  // namespace tercel
