#pragma once

// What an operator in a file is called, and what its options say.

#include <string>
#include <utility>
#include <vector>

#include "formats/tflite/table.h"
#include "program/call.h"

namespace tercel::tflite {

using Options = std::vector<std::pair<std::string, Attribute>>;

/// Such as "CONV_2D", or a custom operator's own name.
std::string operation_of(const Table& code);

/// A builtin's options are a table, and a custom operator's a FlexBuffers map.
Options read_options(const Table& node, std::string_view operation);

/// Whether the option is the number of a subgraph.
inline bool names_subgraph(const Options::value_type& option) {
  return option.first.ends_with("subgraph") && std::holds_alternative<int64_t>(option.second);
}

}  // namespace tercel::tflite
