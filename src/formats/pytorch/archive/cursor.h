#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/fail.h"

namespace tercel::pytorch {

/// Reads bytes in order, and throws at their end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes, uint64_t start = 0) : rest_(bytes) { take(start); }

  bool at_end() const { return rest_.empty(); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail(ErrorCode::invalid_model, "a record reaches past its end");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  /// Up to and without a newline.
  std::string_view line() {
    const std::string_view taken = take(rest_.find('\n'));
    take(1);
    return taken;
  }

  /// Little-endian, of up to 8 bytes.
  uint64_t number(size_t width) {
    uint64_t value = 0;
    std::memcpy(&value, take(width).data(), width);
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace tercel::pytorch
