#pragma once

// Where the graph builder meets users' tensors. See `Life` in graph/node.h.

#include "graph/node.h"

namespace tercel {

/// Called with each new tracked node. The tensor layer sets it.
inline void (*on_tracked_node)(const Tensor& x) = nullptr;

/// For Tercel's own code that builds on users' tensors and looks at what it built, such as gradient
/// rules and a model's interpreter. While one exists, nothing that this thread builds is computed
/// by itself, whatever the modes.
class Deferral {
 public:
  Deferral();
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;
  ~Deferral();

  static bool is_active();
};

/// A node that is tracked whatever its operands are. Over a `kind::Constant`, it is a weight that
/// users may hold and differentiate by, and that plans still fold and pack.
Tensor make_tracked(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape);

/// A new tracked node with the value of `x`, through which gradients flow.
Tensor alias(const Tensor& x);

/// The result of an operation that changes nothing. That is `x` itself, unless a user could ask for
/// the gradients of the two apart.
Tensor unchanged(const Tensor& x);

}  // namespace tercel
