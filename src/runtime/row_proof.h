#pragma once

// Proves that a graph over a batch is a graph over one row, applied to each row.
//
// It walks back from the outputs of both at once. Each pair of nodes has to be the same operation,
// and one that only carries along the axis in which the rows lie. Their operands are then pairs of
// the same sort, or constants that all rows share. Whatever is not known to be so is an obstacle.

#include <optional>
#include <string>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

struct TracedModel {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

/// None if the proof succeeds. The inputs and outputs of `batch` have `rows` on their first axis,
/// where those of `row` have 1.
std::optional<std::string> obstacle_between(const TracedModel& batch, const TracedModel& row,
                                            int64_t rows);

}  // namespace tercel
