#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tercel/array.h"

namespace tercel {

/// Values by key. `keys` is a list of int64 or strings. `values` is a list as long, or has a row
/// for each map in a sequence of maps with the same keys, such as a classifier's probabilities.
template <class List>
struct BasicMap {
  List keys;
  List values;
};

using Map = BasicMap<Array>;

/// Anything that a model takes or gives: nothing, for an optional value that is absent, a tensor, a
/// sequence of tensors, or maps.
using Value = std::variant<std::monostate, Array, std::vector<Array>, Map>;

/// Values by name, in order.
using NamedValues = std::vector<std::pair<std::string, Value>>;

}  // namespace tercel
