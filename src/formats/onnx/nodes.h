#pragma once

// What a `NodeProto` is called, and whether Tercel can run it.

#include <string>
#include <string_view>

#include "formats/onnx/message.h"

namespace tercel::onnx {

/// The standard's domain has two spellings. This gives the empty one for both.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// Its name, or else its first output's.
std::string_view node_name(const Message& node);

/// Such as "Conv" or "com.microsoft.Attention".
std::string operation_of(const Message& node);

/// The operators in `graph` and its subgraphs that Tercel lacks, as the end of a sentence: "2
/// operators that Tercel lacks: ...". Empty if there are none.
std::string missing_operators(const Message& graph);

}  // namespace tercel::onnx
