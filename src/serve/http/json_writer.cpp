#include "serve/http/json_writer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/elements.h"
#include "serve/failure.h"
#include "serve/text.h"

namespace tercel::serve::http {
namespace {

void append_value(std::string& out, bool value) { out += value ? "true" : "false"; }

template <class T>
void append_value(std::string& out, T value) {
  if constexpr (std::floating_point<T>) {
    if (!std::isfinite(value)) {
      out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
      return;
    }
  }
  if constexpr (std::same_as<T, float>) {
    // Clients read a double and then narrow it. This is the one float whose shortest digits do not
    // survive being rounded twice.
    if (std::abs(value) == 7.038531e-26F) {
      append_value(out, double{value});
      return;
    }
  }
  std::array<char, 32> digits;
  char* end = std::to_chars(digits.begin(), digits.end(), value).ptr;
  out.append(digits.data(), end);
  if constexpr (std::floating_point<T>) {
    // Or a client takes it for an integer, and -0 for 0.
    if (std::none_of(digits.begin(), end, [](char c) { return c == '.' || c == 'e'; })) out += ".0";
  }
}

template <class Values, class Append>
void append_list(std::string& out, const Values& values, const Append& append) {
  out += '[';
  for (const auto& value : values) {
    append(value);
    out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += ']';
}

template <class Values>
void append_numbers(std::string& out, const Values& values) {
  append_list(out, values, [&](auto value) { append_value(out, value); });
}

}  // namespace

void append_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

void append_shape(std::string& out, const Shape& shape) { append_numbers(out, shape); }

void append_elements(std::string& out, std::string_view output, const Array& array) {
  if (array.dtype() == DType::string) {
    append_list(out, array.values<const Text>(), [&](const Text& text) {
      if (!is_utf8(text.view())) {
        refuse(Fault::bad_request, "output {} holds bytes that are not UTF-8; ask for binary_data",
               in_quotes(output));
      }
      append_string(out, text.view());
    });
  } else {
    visit_dtype(array.dtype(), [&]<class T>() {
      if constexpr (NarrowFloat<T>) {
        append_numbers(out, array.to_doubles());
      } else {
        append_numbers(out, array.values<const T>());
      }
    });
  }
}

}  // namespace tercel::serve::http
