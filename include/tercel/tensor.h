#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tercel/array.h"

namespace tercel {

struct Node;

/// A value in a graph: a type, a shape, and the recipe for its elements. The functions in
/// tercel/functions.h build tensors from tensors and compute nothing.
class Tensor {
 public:
  /// No tensor at all, as for an optional operand that is left out.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  explicit operator bool() const { return node_ != nullptr; }

  DType dtype() const;
  const Shape& shape() const;
  int rank() const { return shape().size(); }
  int64_t size() const;

  /// The length of an axis; a negative one counts from the end.
  int64_t extent(int64_t axis) const;

  /// The graph node behind the tensor. Its type is private to Tercel.
  const Node& node() const { return *node_; }

 private:
  friend struct Node;

  std::shared_ptr<Node> node_;
};

/// An input of a graph, whose elements come when the graph runs.
Tensor placeholder(DType dtype, const Shape& shape);

/// An input of a graph that has its elements already. Plans do not specialise on them.
Tensor data(Array array);

/// A weight: plans may fold, pack and keep it. The array must not change afterwards.
Tensor constant(Array array);

/// A constant without axes.
Tensor scalar(DType dtype, double value);

}  // namespace tercel
