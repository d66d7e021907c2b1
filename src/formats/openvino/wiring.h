#pragma once

// What the reader tells the operators for control flow and state.

#include <cstdint>
#include <optional>
#include <vector>

#include "tercel/shape.h"

namespace tercel::openvino {

/// The shape of a variable that no run has assigned. How it starts may depend on the other inputs.
inline const Shape unset_variable = Shape::filled(6, 0);

/// Parts of a tensor, one for each round. A negative bound counts from one past the end.
struct Slicing {
  int64_t axis;
  int64_t start;
  int64_t end;
  int64_t stride;  ///< The length of a part. Negative if the last comes first.
};

/// How the operands and results of a Loop or a TensorIterator meet those of its body.
struct Wiring {
  /// Where an input of the body comes from.
  struct Feed {
    int operand = -1;  ///< Or none, for the number of the round.
    std::optional<Slicing> slicing;
    /// The output of the body that takes the operand's place after the first round.
    std::optional<size_t> carried;
  };

  /// Where a result comes from: the last round, or else all of them.
  struct Yield {
    size_t output;
    std::optional<Slicing> slicing;
  };

  std::vector<Feed> feeds;
  std::vector<Yield> yields;
  /// The output of the body that says whether to go on.
  std::optional<size_t> condition;
};

}  // namespace tercel::openvino
