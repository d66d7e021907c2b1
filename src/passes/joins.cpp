#include "passes/joins.h"

namespace tercel {

std::vector<std::optional<Join>> find_joins(const Graph& graph, const Schedule& schedule) {
  std::vector<std::optional<Join>> joins(graph.size());
  for (int index = graph.size() - 1; index >= 0; --index) {
    const Tensor& x = graph.nodes()[index];
    const auto* concat = as<kind::Concat>(x);
    if (concat == nullptr || concat->axis != 1 || x.rank() < 3 || schedule.folded[index]) continue;
    if (!joins[index]) joins[index] = Join{index, 0};
    Join next = *joins[index];
    for (const Tensor& part : inputs_of(x)) {
      if (std::optional<Join>& join = joins[graph.index_of(part)]; !join) join = next;
      next.first_channel += part.extent(1);
    }
  }
  return joins;
}

}  // namespace tercel
