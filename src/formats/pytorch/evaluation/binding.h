#pragma once

#include <algorithm>
#include <optional>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

using Keywords = std::vector<std::pair<std::string_view, Object>>;

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

/// None if no slot can hold it. An empty list counts as one of numbers.
std::optional<Type> type_of(const Object& object, int depth = 0);

/// A row, and an object for each of its parameters.
struct Match {
  const Overload* overload;
  Objects arguments;
  bool by_parts = false;
};

/// The first row of that name that takes these arguments.
std::optional<Match> match(std::string_view name, const Objects& positional,
                           const Keywords& keywords);

Operation bind(Machine& machine, std::string_view name, const Match& match);

}  // namespace tercel::pytorch
