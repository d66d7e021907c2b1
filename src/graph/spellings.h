#pragma once

#include "graph/node.h"

namespace tercel {

inline bool is_fused(const Tensor& x) {
  return is<kind::Softmax, kind::Normalize, kind::Attention, kind::Lstm, kind::Gru,
            kind::QuantizedMatMul, kind::QuantizedConv, kind::BlockMatMul>(x);
}

/// A node of a fused kind, written over the same operands in kinds that are not fused. This is its
/// definition, and what a backend without the kernel runs.
Tensor spell_out(const Tensor& x);

}  // namespace tercel
