#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/cpu/simd/routines.h"
#include "graph/node.h"

namespace tercel::cpu {

/// A node of an elementwise chain, with the slots of its operands and of its result.
struct ChainNode {
  Tensor tensor;
  std::array<int, 3> operands{};
  int result = 0;
};

/// Whether `run_arithmetic` can compute `x`.
bool is_arithmetic(const Tensor& x);

/// The steps for the first `count` nodes, which are such. They store only what a later step cannot
/// take from the accumulator, what the other nodes read, and the last result.
std::vector<ArithmeticStep> arithmetic_steps(std::span<const ChainNode> nodes, size_t count);

}  // namespace tercel::cpu
