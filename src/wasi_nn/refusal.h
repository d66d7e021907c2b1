#pragma once

#include <stdexcept>

#include "core/fail.h"
#include "tercel/wasi_nn.h"

namespace tercel::wasi_nn {

/// A failure whose errno does not follow from an `ErrorCode`.
class Refusal : public std::runtime_error {
 public:
  Refusal(Errno code, const std::string& reason) : std::runtime_error(reason), code_(code) {}

  Errno code() const { return code_; }

 private:
  Errno code_;
};

template <class... Values>
[[noreturn]] void refuse(Errno code, fmt::format_string<Values...> reason, Values&&... values) {
  throw Refusal(code, fmt::format(reason, std::forward<Values>(values)...));
}

}  // namespace tercel::wasi_nn
