#pragma once

#include "graph/node.h"

namespace tercel {

/// What an elementwise loop works on: `count` dense elements of each operand and of the result.
/// The result may be the very same memory as an operand of its type.
struct ElementRun {
  std::array<const void*, 3> operands;
  void* result;
  int64_t count;
  double alpha;  ///< as in `kind::Unary`
  double beta;
};

using ElementLoop = void (*)(const ElementRun& run);

namespace reference {

/// The loop for an elementwise node. Backends use it for the types that they do not vectorise.
ElementLoop element_loop(const Tensor& x);

ElementLoop cast_loop(DType from, DType to);

}  // namespace reference
}  // namespace tercel
