#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace tercel::serve {

/// Why a request gets no result.
enum class Fault : uint8_t {
  bad_request,
  forbidden,
  not_found,
  too_large,
  overloaded,
  cancelled,
  deadline,
  unsupported,
  unavailable,
  internal,
};
inline constexpr size_t fault_count = static_cast<size_t>(Fault::internal) + 1;

/// As the enumerator is spelled.
std::string_view name_of(Fault fault);
int http_status(Fault fault);
/// The number of its `grpc::StatusCode`.
int grpc_status(Fault fault);

/// What a client is told in place of a result.
class Failure : public std::runtime_error {
 public:
  Failure(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

/// The exception that is being handled, of whatever type, as a client is told it.
Failure current_failure();

inline Failure stopping() { return {Fault::unavailable, "the server is stopping"}; }

template <class... Args>
[[noreturn]] void refuse(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(fault, fmt::format(format, std::forward<Args>(args)...));
}

/// A name in quotes, for a message: valid UTF-8 on one line, and cut short if it is long.
std::string in_quotes(std::string_view name);

}  // namespace tercel::serve
