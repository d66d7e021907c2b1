#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/node.h"

namespace tercel {

/// The nodes that lead to some outputs, in an order in which they can run. Nodes that compute the
/// same thing appear once, so making a graph removes common subexpressions and dead code.
class Graph {
 public:
  /// The inputs are the `Input` nodes that the outputs depend on, in the order of `nodes()`.
  explicit Graph(std::vector<Tensor> outputs);

  /// Throws if the outputs depend on an `Input` that is not among `inputs`. A fair guess at the
  /// number of nodes saves time.
  Graph(std::vector<Tensor> inputs, std::vector<Tensor> outputs, size_t expected_size = 0);

  const std::vector<Tensor>& inputs() const { return inputs_; }
  const std::vector<Tensor>& outputs() const { return outputs_; }
  const std::vector<Tensor>& nodes() const { return nodes_; }
  int size() const { return static_cast<int>(nodes_.size()); }

  /// The position of `x` in `nodes()`, or -1.
  int index_of(const Tensor& x) const { return slots_[slot_of(x)].index; }

  /// How many operands and outputs are node `index`.
  int use_count(int index) const { return use_counts_[index]; }

  /// Equal for graphs that compute the same function of their inputs.
  Fingerprint structure() const;

 private:
  struct Slot {
    Fingerprint identity;
    int index = -1;
  };

  void add_with_operands(const Tensor& root);
  int append(const Tensor& x);
  size_t slot_of(const Tensor& x) const;

  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Tensor> nodes_;
  std::vector<int> use_counts_;
  std::vector<Slot> slots_{16};  // an open-addressed index of nodes_, at most half full
};

/// Rebuilds a graph from its inputs on. `replace` gets each node, over its operands' replacements,
/// and the node's index; it gives a tensor of the same type and shape.
Graph transform(const Graph& graph, const std::function<Tensor(Tensor, int)>& replace);

}  // namespace tercel
