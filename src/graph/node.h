#pragma once

#include <string>
#include <vector>

#include "core/fingerprint.h"
#include "graph/kinds.h"
#include "tercel/tensor.h"

namespace tercel {

using UnaryFunction = kind::Unary::Function;
using BinaryFunction = kind::Binary::Function;
using ReduceFunction = kind::Reduce::Function;

/// One operation of the IR, with its operands. Nodes never change once they are made.
struct Node {
  Node(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  kind::Any kind;
  std::vector<Tensor> inputs;
  DType dtype;
  Shape shape;
  int64_t size;
  /// Whether no `Input` feeds it.
  bool constant;
  /// Of the whole computation, so equal ones mean equal values. It is how common subexpressions
  /// are found, and what names a folded or packed weight from one plan to the next.
  Fingerprint fingerprint;
};

/// Makes a node without checking it.
Tensor make_node(kind::Any kind, std::vector<Tensor> inputs, DType dtype, const Shape& shape);

/// The same operation on other operands of the same types and shapes.
Tensor with_inputs(const Tensor& x, std::vector<Tensor> inputs);

/// Adds the kind and its attributes.
void add_kind(Fingerprinter& fingerprinter, const kind::Any& kind);

/// The attributes of `x`, if it is of that kind.
template <class Kind>
const Kind* as(const Tensor& x) {
  return std::get_if<Kind>(&x.node().kind);
}

template <class... Kinds>
bool is(const Tensor& x) {
  return (std::holds_alternative<Kinds>(x.node().kind) || ...);
}

inline bool is(const Tensor& x, UnaryFunction function) {
  return is<kind::Unary>(x) && as<kind::Unary>(x)->function == function;
}

inline bool is(const Tensor& x, BinaryFunction function) {
  return is<kind::Binary>(x) && as<kind::Binary>(x)->function == function;
}

inline bool is_view(const Tensor& x) {
  return is<kind::Reshape, kind::Transpose, kind::Broadcast, kind::Slice>(x);
}

inline bool is_elementwise(const Tensor& x) {
  return is<kind::Unary, kind::Binary, kind::Select, kind::Cast, kind::Quantize, kind::Dequantize>(
      x);
}

inline bool is_matmul(const Tensor& x) {
  return is<kind::MatMul, kind::QuantizedMatMul, kind::BlockMatMul>(x);
}

/// The attributes of a convolution, quantized or not.
inline const kind::Conv* as_conv(const Tensor& x) {
  return is<kind::QuantizedConv>(x) ? as<kind::QuantizedConv>(x) : as<kind::Conv>(x);
}

inline bool is_constant(const Tensor& x) { return x.node().constant; }
inline const std::vector<Tensor>& inputs_of(const Tensor& x) { return x.node().inputs; }
inline const Tensor& input_of(const Tensor& x, size_t index = 0) { return x.node().inputs[index]; }
inline const Fingerprint& identity_of(const Tensor& x) { return x.node().fingerprint; }
inline bool same(const Tensor& a, const Tensor& b) { return identity_of(a) == identity_of(b); }
inline int64_t byte_size(const Tensor& x) { return x.node().size * size_of(x.node().dtype); }

}  // namespace tercel
