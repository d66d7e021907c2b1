#pragma once

// What a `NodeProto` is called, and whether Tercel can run it.

#include <string>
#include <string_view>

#include "formats/message.h"
#include "formats/onnx/functions.h"

namespace tercel::onnx {

/// The standard's domain has two spellings. This gives the empty one for both.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// Its name, or else its first output's.
std::string_view node_name(const Message& node);

/// Such as "Conv" or "com.microsoft.Attention".
std::string operation_of(const Message& node);

/// Names all that Tercel lacks in `graph`, its subgraphs and the functions that they call.
void expect_known_operators(const Message& graph, const Functions& functions);

}  // namespace tercel::onnx
