#pragma once

// Builders of the products that tercel/functions.h does not offer in full.

#include "graph/node.h"

namespace tercel {

/// Attention with any of the kind's operands. `mask` and `kept` are optional.
Tensor masked_attention(const kind::Attention& attributes, const Tensor& query, const Tensor& key,
                        const Tensor& value, const Tensor& mask, const Tensor& kept);

/// The codes of 2, 4 or 8 bits in some bytes, lowest bits first, along the last axis.
Tensor unpack_codes(const Tensor& bytes, int64_t bits);

/// The kind, or its spelling where the weights are not constant.
Tensor block_matmul(const kind::BlockMatMul& attributes, const Tensor& a, const Tensor& codes,
                    const Tensor& scales, const Tensor& zero_points);

}  // namespace tercel
