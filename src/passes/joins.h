#pragma once

#include <optional>
#include <vector>

#include "passes/schedule.h"

namespace tercel {

/// Where an image ends up among the channels of a larger one. If it is computed right there, the
/// concatenation has nothing left to copy.
struct Join {
  int whole;  ///< The index of the outermost `Concat` node.
  int64_t first_channel;
};

/// One entry for each node. An image that is joined more than once goes to the last of them, in
/// which the earlier ones often lie whole, as in a DenseNet.
std::vector<std::optional<Join>> find_joins(const Graph& graph, const Schedule& schedule);

}  // namespace tercel
