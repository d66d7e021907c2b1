#pragma once

// Recognizing a recurrent layer in one round of a loop, for formats that have no operator for it.

#include <optional>
#include <span>

#include "ops/recurrent.h"

namespace tercel::ops {

/// A value that a loop hands from round to round: a placeholder, and what a round makes of it.
struct Carried {
  Tensor before;
  Tensor after;
};

struct FoundCell {
  RecurrentLayer layer;
  Tensor input;  ///< [batch, features]. The caller must see that it does not depend on the states.
  Carried hidden;
  std::optional<Carried> cell;
};

/// The LSTM or GRU with constant weights whose states are exactly these, however its gates are
/// ordered and their sums grouped.
std::optional<FoundCell> find_cell(std::span<const Carried> states);

}  // namespace tercel::ops
