#pragma once

// Attributes that a model may give in one of several types, under a name for each.

#include <initializer_list>

#include "program/call.h"

namespace tercel::onnx {

using Names = std::initializer_list<std::string_view>;

/// The elements of the one attribute among `names` that the step has and that is not empty, or no
/// array. A name tells its type by "_tensor", "string", "int64" or "_ints", and else means floats.
Array find_list(const Call& call, Names names);

/// The same, but throws if there is none.
Array one_list(const Call& call, Names names);

/// A list of the step's, or an empty one.
template <class List>
const List& list_or_empty(const Call& call, std::string_view name) {
  static const List empty;
  const List* found = call.find_attribute<List>(name);
  return found != nullptr ? *found : empty;
}

/// Throws an `invalid_model` error unless `holds`.
void expect_valid(bool holds, std::string_view complaint);

}  // namespace tercel::onnx
