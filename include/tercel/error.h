#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tercel {

enum class ErrorCode : uint8_t {
  invalid_model,  ///< The file is not a model, or breaks its format's rules.
  unsupported,    ///< Valid, but beyond what Tercel implements.
  bad_input,      ///< An argument, or a tensor's type, shape or values, does not fit.
  no_device,      ///< The named device or backend cannot start.
  out_of_memory,
};

std::string_view name_of(ErrorCode code);

/// Every refusal is one of these.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tercel
