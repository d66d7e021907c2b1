#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace tercel {

/// A part of a graph, as a graph of its own.
struct Piece {
  Graph graph;
  /// For each of its inputs, the index of the node that it stands for.
  std::vector<int> sources;
};

/// What leads to `outputs`, back to the graph's inputs and the nodes that are `elsewhere`. Constant
/// expressions are always taken along.
Piece cut_piece(const Graph& graph, std::span<const Tensor> outputs,
                const std::function<bool(int index)>& elsewhere);

}  // namespace tercel
