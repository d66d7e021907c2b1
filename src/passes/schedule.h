#pragma once

// Fusion: which nodes of a graph run together, as one kernel, and in what order.

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// What a layer applies to its results before it stores them, in this order. Any may be absent, and
/// only quantized layers have those that quantize.
struct Epilogue {
  Tensor scale;          ///< One value a feature, or one for all.
  Tensor bias;           ///< Likewise.
  Tensor rounding;       ///< A `Quantize` node that is undone at once.
  Tensor residual;       ///< Of the result's shape.
  Tensor activation;     ///< The unary node itself.
  Tensor result_coding;  ///< A `Quantize` node.
  /// The `Dequantize` node of a residual that is in bytes.
  Tensor residual_coding;
  /// The residual comes after the activation, which is then a clip.
  bool residual_last = false;
  /// Numbers that follow the activation, of a float layer with nothing else after it.
  std::optional<double> last_scale;
  std::optional<double> last_bias;
};

/// Nodes that run as one: a view, a chain of elementwise nodes, nested concatenations, or any other
/// with its epilogue.
struct Group {
  /// In order. Only the last is used outside the group.
  std::vector<Tensor> nodes;
  Epilogue epilogue;

  const Tensor& anchor() const { return nodes.front(); }
  const Tensor& result() const { return nodes.back(); }
};

struct Schedule {
  /// For each node of the graph, whether it is computed once, before any run.
  std::vector<bool> folded;
  /// All nodes that are neither folded nor inputs.
  std::vector<Group> groups;
};

enum class Folding : uint8_t {
  all,     ///< Constant expressions are folded.
  leaves,  ///< They are scheduled like any other, which is how a folded value gets computed.
};

/// Unless it `fuses`, each node is a group of its own.
Schedule make_schedule(const Graph& graph, Folding folding = Folding::all, bool fuses = true);

}  // namespace tercel
