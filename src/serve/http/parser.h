#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "serve/http/message.h"

namespace tercel::serve::http {

inline constexpr size_t max_header_bytes = 16 << 10;

/// Makes one request of a stream of bytes.
class Parser {
 public:
  explicit Parser(size_t max_body_bytes);
  ~Parser();

  /// Gives how many of the bytes it used, which is 0 if it needs more. It pauses after the header.
  /// Throws if they are not HTTP, or too many.
  size_t put(std::string_view bytes);

  bool has_header() const;
  bool is_done() const;
  /// Whether the client means to send another request. It needs the header.
  bool keeps_alive() const;
  Message& message();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// All that goes before the response's body.
std::string head_of(const Response& response, bool keeps_alive);

}  // namespace tercel::serve::http
