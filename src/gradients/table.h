#pragma once

// The table of rules: one overload of `gradient` for each kind that has a rule of its own.

#include <span>
#include <vector>

#include "graph/node.h"
#include "tercel/functions.h"

namespace tercel::gradients {

/// What a rule works from.
struct Step {
  const std::vector<Tensor>& in;
  const Tensor& result;
  const Tensor& seed;
  std::span<const bool> wanted;
};

/// One for each operand, or fewer if the last get none. Each may still have the axes that its
/// operand was broadcast along. It does no harm to give one that is not wanted.
using Gradients = std::vector<Tensor>;

// elementwise.cpp
Gradients gradient(const kind::Unary& unary, const Step& step);
Gradients gradient(const kind::Binary& binary, const Step& step);
Gradients gradient(const kind::Select&, const Step& step);
Gradients gradient(const kind::Cast& attributes, const Step& step);
Gradients gradient(const kind::Dequantize&, const Step& step);

// movement.cpp
Gradients gradient(const kind::Reshape&, const Step& step);
Gradients gradient(const kind::Transpose& transpose, const Step& step);
Gradients gradient(const kind::Broadcast&, const Step& step);
Gradients gradient(const kind::Slice& attributes, const Step& step);
Gradients gradient(const kind::Concat& attributes, const Step& step);
Gradients gradient(const kind::Update& attributes, const Step& step);
Gradients gradient(const kind::Pad& attributes, const Step& step);
Gradients gradient(const kind::Gather& gather, const Step& step);
Gradients gradient(const kind::Scatter& attributes, const Step& step);

// reductions.cpp
Gradients gradient(const kind::Cumulative& cumulative, const Step& step);
Gradients gradient(const kind::Reduce& reduce, const Step& step);
Gradients gradient(const kind::Softmax& attributes, const Step& step);
Gradients gradient(const kind::Normalize& norm, const Step& step);

// layers.cpp
Gradients gradient(const kind::MatMul&, const Step& step);
Gradients gradient(const kind::Conv& attributes, const Step& step);
Gradients gradient(const kind::Correlate& attributes, const Step& step);
Gradients gradient(const kind::Pool& pool, const Step& step);
Gradients gradient(const kind::Attention& attention, const Step& step);

inline Tensor zeros_shaped_as(const Tensor& x) { return full(x.dtype(), x.shape(), 0); }

/// Sums `g` over the axes along which an operand of that `shape` was broadcast.
Tensor summed_to(const Tensor& g, const Shape& shape);

/// Zeros for `extent` positions along `axis`, with those of `x` from `start` on and `step` apart.
Tensor spread(const Tensor& x, int axis, int64_t start, int64_t step, int64_t extent);

/// 1 where `x` is the `extreme` that a maximum or minimum chose, and 0 elsewhere.
inline Tensor attains(const Tensor& x, const Tensor& extreme) {
  return cast(bitwise_or(equal(x, extreme), isnan(x)), x.dtype());
}

}  // namespace tercel::gradients
