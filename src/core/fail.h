#pragma once

#include <fmt/core.h>

#include <string>
#include <utility>

#include "tercel/dtype.h"
#include "tercel/error.h"
#include "tercel/shape.h"

template <>
struct fmt::formatter<tercel::DType> : fmt::formatter<fmt::string_view> {
  static auto format(tercel::DType dtype, format_context& context) {
    return format_to(context.out(), "{}", name_of(dtype));
  }
};

template <std::integral T>
struct fmt::formatter<tercel::PerAxis<T>> : fmt::formatter<fmt::string_view> {
  auto format(const tercel::PerAxis<T>& list, format_context& context) const {
    return format_to(context.out(), "{}", tercel::to_string({list.begin(), list.end()}));
  }
};

namespace tercel {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view message, fmt::format_args values);

/// Throws an `Error` with a formatted message.
template <class... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> message, Values&&... values) {
  throw_error(code, message, fmt::make_format_args(values...));
}

/// Throws a `bad_input` error unless `holds`.
template <class... Values>
void require(bool holds, fmt::format_string<Values...> message, Values&&... values) {
  if (!holds) [[unlikely]] {
    throw_error(ErrorCode::bad_input, message, fmt::make_format_args(values...));
  }
}

}  // namespace tercel
