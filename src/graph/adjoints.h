#pragma once

// The fused kinds that run a layer backwards: their builders, which check nothing, and their
// spellings.

#include <vector>

#include "graph/node.h"

namespace tercel {

/// The kind, or its spelling for a window over more than two axes.
Tensor unpool_largest(const Tensor& x, const Tensor& values, const Window& window);
Tensor correlate(const Tensor& x, const Tensor& y, const kind::Conv& conv);
Tensor normalize_slope(const Tensor& x, const Tensor& direction, const kind::Normalize& norm);

/// The slopes of sum(attention * weighting) by the query, the key, the value and the mask, each
/// with all the leading axes of the scores. `in` holds the operands of attention.
std::vector<Tensor> spelled_attention_slopes(const kind::Attention& attention,
                                             const std::vector<Tensor>& in,
                                             const Tensor& weighting);

/// The first three of them, through the kind if the operands suit it.
std::vector<Tensor> attention_slopes(const kind::Attention& attention,
                                     const std::vector<Tensor>& in, const Tensor& weighting);

Tensor spell(const kind::Unpool& unpool, const std::vector<Tensor>& in);
Tensor spell(const kind::Correlate& attributes, const std::vector<Tensor>& in);
Tensor spell(const kind::NormalizeSlope& slope, const std::vector<Tensor>& in);
Tensor spell(const kind::AttentionSlopes& slopes, const std::vector<Tensor>& in);

}  // namespace tercel
