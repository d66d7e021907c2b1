#pragma once

#include "graph/node.h"

namespace tercel {

inline bool is_fused(const Tensor& x) {
  return is<kind::Softmax, kind::Normalize, kind::Attention, kind::Lstm, kind::Gru,
            kind::QuantizedMatMul, kind::QuantizedConv, kind::BlockMatMul, kind::Blend,
            kind::Unpool, kind::Correlate, kind::NormalizeSlope, kind::AttentionSlopes>(x);
}

/// A node of a fused kind, written over the same operands in kinds that are not fused. This is its
/// definition, and what a backend without the kernel runs.
Tensor spell_out(const Tensor& x);

/// The part of attention's spelling that gives the share of each value in each result.
Tensor attention_weights(const kind::Attention& attention, const std::vector<Tensor>& in);

}  // namespace tercel
