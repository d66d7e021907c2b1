#pragma once

// Stochastic arithmetic: how far rounding can move a graph's results is found by rounding badly on
// purpose. That holds for any depth and conditioning, and for ties that a last bit decides.

#include "graph/graph.h"

namespace tercel {

/// The same graph, with a small random relative error in each operand and result of its inexact
/// float operations. Trials 2k and 2k + 1 make opposite errors, so a value that sits on a threshold
/// crosses it in one of the two. With `allows_bf16`, the operands of products err as bfloat16 does.
Graph jittered(const Graph& graph, int trial, bool allows_bf16);

}  // namespace tercel
