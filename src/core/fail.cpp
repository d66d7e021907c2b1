#include "core/fail.h"

namespace tercel {

std::string_view name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_model: return "invalid_model";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::bad_input: return "bad_input";
    case ErrorCode::no_device: return "no_device";
    case ErrorCode::out_of_memory: return "out_of_memory";
  }
  return {};
}

void throw_error(ErrorCode code, fmt::string_view message, fmt::format_args values) {
  throw Error(code, fmt::vformat(message, values));
}

}  // namespace tercel
