#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "core/fingerprint.h"
#include "graph/kinds.h"
#include "tercel/tensor.h"

namespace tercel {

using UnaryFunction = kind::Unary::Function;
using BinaryFunction = kind::Binary::Function;
using ReduceFunction = kind::Reduce::Function;

class Ancestry;

/// What the tensor layer knows of a node. Importers, passes and backends never look at it.
struct Life {
  /// Whether it descends from a tensor that a user made on a device. Only such a node is computed
  /// by itself, and only such a node ever changes: see tensor/settle.h.
  std::atomic<bool> tracked = false;
  /// Whether a later view was built on its operand instead of on it.
  std::atomic<bool> bypassed = false;
  uint8_t device = 0;           ///< Where it is computed: 0 for the CPU, or else a GPU's number.
  bool unbound = false;         ///< It depends on a placeholder.
  bool detached = false;        ///< No gradient flows to its operand.
  bool recorded = false;        ///< It keeps its operands once it is computed.
  bool is_gradient = false;     ///< It is a result of `grad`.
  bool after_gradient = false;  ///< It is one, or one is among its pending ancestors.
  /// A reading of the tensor layer's clock from before its pending ancestors, or 0 if it has none.
  std::atomic<uint64_t> pending_since = 0;
  uint64_t born = 0;

  // The rest is under the `GraphLock`.
  int position = 0;             ///< In the latest walk that met it.
  int walks = 0;                ///< Those that still point into its operands.
  bool differentiated = false;  ///< `grad` has passed through it.
  Tensor computed;              ///< A leaf with its elements, if it kept its operands.
  std::shared_ptr<const Ancestry> ancestors;  ///< What it came from, once it is computed.
};

/// One operation of the IR, with its operands. Its type, shape and value never change.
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
  mutable Life life;

  static const std::shared_ptr<Node>& pointer_of(const Tensor& x) { return x.node_; }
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

inline Life& life_of(const Tensor& x) { return x.node().life; }
inline bool is_tracked(const Tensor& x) {
  return life_of(x).tracked.load(std::memory_order_relaxed);
}
inline bool is_constant(const Tensor& x) { return x.node().constant; }
inline const std::vector<Tensor>& inputs_of(const Tensor& x) { return x.node().inputs; }
inline const Tensor& input_of(const Tensor& x, size_t index = 0) { return x.node().inputs[index]; }
inline const Fingerprint& identity_of(const Tensor& x) { return x.node().fingerprint; }
inline bool same(const Tensor& a, const Tensor& b) { return identity_of(a) == identity_of(b); }
inline int64_t byte_size(const Tensor& x) { return x.node().size * size_of(x.node().dtype); }

}  // namespace tercel
