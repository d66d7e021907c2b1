#include "graph/graph.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"

namespace tercel {

Graph::Graph(std::vector<Tensor> outputs) : outputs_(std::move(outputs)) {
  for (const Tensor& output : outputs_) add_with_operands(output);
  for (const Tensor& x : nodes_) {
    if (is<kind::Input>(x)) inputs_.push_back(x);
  }
}

Graph::Graph(std::vector<Tensor> inputs, std::vector<Tensor> outputs, size_t expected_size)
    : inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      slots_(std::bit_ceil(2 * expected_size + 16)) {
  nodes_.reserve(expected_size);
  use_counts_.reserve(expected_size);
  for (const Tensor& input : inputs_) {
    require(input && is<kind::Input>(input), "a graph's inputs must be placeholders");
    require(index_of(input) < 0, "a placeholder is listed twice among a graph's inputs");
    append(input);
  }
  for (const Tensor& output : outputs_) add_with_operands(output);
  for (const Tensor& x : std::span(nodes_).subspan(inputs_.size())) {
    require(!is<kind::Input>(x), "the outputs depend on a {} {} that is not among the inputs",
            x.dtype(), x.shape());
  }
}

void Graph::add_with_operands(const Tensor& root) {
  require(static_cast<bool>(root), "an output of the graph is missing");
  struct Visit {
    const Tensor* tensor;
    size_t next_operand;
  };
  std::vector<Visit> path;
  const auto use = [&](const Tensor& x) {
    if (const int index = index_of(x); index >= 0) {
      ++use_counts_[index];
    } else {
      path.push_back({&x, 0});
    }
  };
  for (use(root); !path.empty();) {
    const Tensor& x = *path.back().tensor;
    if (const size_t operand = path.back().next_operand++; operand < inputs_of(x).size()) {
      use(input_of(x, operand));
    } else {
      use_counts_[append(x)] = 1;
      path.pop_back();
    }
  }
}

int Graph::append(const Tensor& x) {
  if (2 * nodes_.size() >= slots_.size()) {
    slots_.assign(4 * slots_.size(), {});
    for (int i = 0; i < size(); ++i) slots_[slot_of(nodes_[i])] = {identity_of(nodes_[i]), i};
  }
  slots_[slot_of(x)] = {identity_of(x), size()};
  nodes_.push_back(x);
  use_counts_.push_back(0);
  return size() - 1;
}

size_t Graph::slot_of(const Tensor& x) const {
  const Fingerprint& identity = identity_of(x);
  const size_t mask = slots_.size() - 1;
  size_t slot = identity.low & mask;
  while (slots_[slot].index >= 0 && slots_[slot].identity != identity) slot = (slot + 1) & mask;
  return slot;
}

Fingerprint Graph::structure() const {
  Fingerprinter fingerprinter;
  const auto add_indices = [&](const std::vector<Tensor>& tensors) {
    fingerprinter.add(tensors.size());
    for (const Tensor& x : tensors) fingerprinter.add(index_of(x));
  };
  for (const Tensor& x : nodes_) {
    fingerprinter.add(is<kind::Input>(x)).add(x.dtype()).add(x.shape());
    if (!is<kind::Input>(x)) add_kind(fingerprinter, x.node().kind);
    add_indices(inputs_of(x));
  }
  add_indices(inputs_);
  add_indices(outputs_);
  return fingerprinter.finish();
}

Graph transform(const Graph& graph, const std::function<Tensor(Tensor, int)>& replace) {
  std::vector<Tensor> replacements;
  replacements.reserve(graph.size());
  const auto replaced = [&](const std::vector<Tensor>& tensors) {
    std::vector<Tensor> result;
    result.reserve(tensors.size());
    for (const Tensor& x : tensors) result.push_back(replacements[graph.index_of(x)]);
    return result;
  };
  const auto is_kept = [&](const Tensor& x) { return same(x, replacements[graph.index_of(x)]); };
  for (int index = 0; index < graph.size(); ++index) {
    const Tensor& x = graph.nodes()[index];
    const bool kept = std::ranges::all_of(inputs_of(x), is_kept);
    replacements.push_back(replace(kept ? x : with_inputs(x, replaced(inputs_of(x))), index));
  }
  return {replaced(graph.inputs()), replaced(graph.outputs()), replacements.size()};
}

}  // namespace tercel
