#pragma once

#include <optional>
#include <vector>

#include "tercel/tensor.h"

namespace tercel {

/// In place of an operand's axis: every position reads all of that operand.
inline constexpr int read_whole = -1;

/// If each position along that axis of `x` is the same function of the same position in its
/// operands, the axis of each operand on which that lies. `x` is no reshape.
std::optional<std::vector<int>> carried_axes(const Tensor& x, int axis);

}  // namespace tercel
