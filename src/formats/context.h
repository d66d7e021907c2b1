#pragma once

#include <string_view>

#include "core/fail.h"

namespace tercel {

/// Calls `read` on one part of a model, such as the `kind` "node", and names the part in any error.
/// What a builder takes for a bad argument is here the model's fault.
template <class Read>
decltype(auto) reading(std::string_view kind, std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    const bool unsupported = error.code() == ErrorCode::unsupported;
    fail(unsupported ? ErrorCode::unsupported : ErrorCode::invalid_model, "{} {:?}: {}", kind, name,
         error.what());
  }
}

/// Throws if graphs and functions are that deep inside one another.
inline void check_nesting(int depth) {
  // Protobuf's own parser stops at 100 levels of messages, which is 33 of subgraphs.
  constexpr int most = 64;
  if (depth > most) {
    fail(ErrorCode::unsupported,
         "its subgraphs and functions nest more than {} deep, which is Tercel's limit", most);
  }
}

}  // namespace tercel
