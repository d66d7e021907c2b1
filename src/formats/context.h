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

}  // namespace tercel
