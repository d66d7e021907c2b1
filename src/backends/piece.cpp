#include "backends/piece.h"

#include <map>

namespace tercel {

Piece cut_piece(const Graph& graph, std::span<const Tensor> outputs,
                const std::function<bool(int index)>& elsewhere) {
  std::map<int, Tensor> copies;  // by index, and so with operands first
  std::vector<Tensor> inputs;
  std::vector<int> sources;
  for (std::vector<Tensor> unseen(outputs.begin(), outputs.end()); !unseen.empty();) {
    const Tensor x = std::move(unseen.back());
    unseen.pop_back();
    const auto [entry, is_new] = copies.try_emplace(graph.index_of(x));
    if (!is_new) continue;
    if (is_constant(x)) {
      entry->second = x;
    } else if (is<kind::Input>(x) || elsewhere(entry->first)) {
      entry->second = inputs.emplace_back(placeholder(x.dtype(), x.shape()));
      sources.push_back(entry->first);
    } else {
      unseen.insert(unseen.end(), inputs_of(x).rbegin(), inputs_of(x).rend());
    }
  }
  const auto copies_of = [&](std::span<const Tensor> tensors) {
    std::vector<Tensor> found;
    for (const Tensor& x : tensors) found.push_back(copies.at(graph.index_of(x)));
    return found;
  };
  for (auto& [index, copy] : copies) {
    const Tensor& x = graph.nodes()[index];
    if (!copy) copy = with_inputs(x, copies_of(inputs_of(x)));
  }
  return {Graph(std::move(inputs), copies_of(outputs)), std::move(sources)};
}

}  // namespace tercel
