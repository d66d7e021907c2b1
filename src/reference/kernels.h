#pragma once

// One `run` for each kind that is neither elementwise nor fused. `out` is never empty.

#include <span>

#include "graph/node.h"

namespace tercel::reference {

using Operands = std::span<const Array>;

// movement.cpp

void run(const kind::Constant& kind, Operands in, const Array& out);
void run(const kind::Iota& kind, Operands in, const Array& out);
void run(const kind::RandomBits& kind, Operands in, const Array& out);
void run(const kind::Reshape& kind, Operands in, const Array& out);
void run(const kind::Transpose& kind, Operands in, const Array& out);
void run(const kind::Broadcast& kind, Operands in, const Array& out);
void run(const kind::Slice& kind, Operands in, const Array& out);
void run(const kind::Concat& kind, Operands in, const Array& out);
void run(const kind::Update& kind, Operands in, const Array& out);
void run(const kind::Pad& kind, Operands in, const Array& out);
void run(const kind::Gather& kind, Operands in, const Array& out);

/// Resolves an index that may count from the end. Throws if it is out of range.
int64_t resolve_index(int64_t index, int64_t extent);

// reductions.cpp

void run(const kind::Scatter& kind, Operands in, const Array& out);
void run(const kind::ArgSort& kind, Operands in, const Array& out);
void run(const kind::Cumulative& kind, Operands in, const Array& out);
void run(const kind::Reduce& kind, Operands in, const Array& out);

/// How a reduction takes in each element.
Merge merge_of(ReduceFunction function);

// contractions.cpp

void run(const kind::MatMul& kind, Operands in, const Array& out);
void run(const kind::Conv& kind, Operands in, const Array& out);
void run(const kind::Pool& kind, Operands in, const Array& out);

/// The number of elements in the axes that follow `axis`.
inline int64_t size_after(const Array& x, int axis) {
  return element_count(x.shape().range(axis + 1, x.rank()));
}

}  // namespace tercel::reference
