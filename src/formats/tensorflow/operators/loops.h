#pragma once

// A While has the attributes "cond" and "body", whose inputs are its variables but for the fixed
// ones, and "roles", with an entry for each variable.

#include <optional>

#include "program/call.h"

namespace tercel::tensorflow {

enum class Role : uint8_t {
  fixed,    ///< It never changes, and the regions read it from around the loop.
  carried,  ///< The body gives its next value.
  /// A list, for which the body gives an index and an item. With no list in it, a round is one
  /// plan.
  written,
};

struct Loop {
  explicit Loop(const Call& call);

  /// Those of `variables` that the regions take.
  LazyValues changing(const LazyValues& variables) const;

  const Region& condition;
  const Region& body;
  std::vector<Role> roles;
  LazyValues initial;
};

/// The loop's results as those of one layer, if it runs an LSTM or a GRU over the rows of a tensor.
std::optional<LazyValues> as_recurrent_layer(const Call& call, const Loop& loop);

}  // namespace tercel::tensorflow
