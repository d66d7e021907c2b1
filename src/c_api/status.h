#pragma once

// Arguments are checked, and exceptions become statuses.

#include <span>
#include <string_view>

#include "core/fail.h"
#include "tercel.h"

namespace tercel::c_api {

/// A refusal whose status `ErrorCode` does not tell apart.
class Refusal : public Error {
 public:
  Refusal(tercel_status status, const std::string& message)
      : Error(ErrorCode::bad_input, message), status_(status) {}

  tercel_status status() const { return status_; }

 private:
  tercel_status status_;
};

/// Also keeps its message for `tercel_last_error`.
tercel_status status_of_current_exception() noexcept;

template <class Body>
tercel_status guarded(const Body& body) noexcept {
  try {
    body();
    return TERCEL_OK;
  } catch (...) {
    return status_of_current_exception();
  }
}

/// `what` is the argument's name in tercel.h.
template <class T>
T& given(T* pointer, std::string_view what) {
  require(pointer != nullptr, "`{}` is null", what);
  return *pointer;
}

inline const char* given_text(const char* text, std::string_view what) {
  return &given(text, what);
}

template <class T>
std::span<T> given_list(T* items, size_t count, std::string_view what) {
  if (count == 0) return {};
  require(count <= PTRDIFF_MAX / sizeof(T), "`{}` cannot be {} long", what, count);
  return {&given(items, what), count};
}

inline std::span<const std::byte> given_bytes(const void* data, size_t size,
                                              std::string_view what) {
  return given_list(static_cast<const std::byte*>(data), size, what);
}

/// Sets `*handle` to a new one around what `make` gives, or to null.
template <class Handle, class Make>
tercel_status create(Handle** handle, std::string_view what, const Make& make) {
  return guarded([&] {
    given(handle, what) = nullptr;
    *handle = new Handle{make()};
  });
}

}  // namespace tercel::c_api
