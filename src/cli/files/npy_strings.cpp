#include "cli/files/npy_strings.h"

#include <algorithm>
#include <utility>

#include "cli/files/unicode.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

template <class Character>
std::basic_string_view<Character> string_at(const Array& stored, int64_t index) {
  const int64_t width = stored.shape().back();
  const std::basic_string_view padded(
      reinterpret_cast<const Character*>(stored.data()) + index * width, width);
  return padded.substr(0, padded.find_last_not_of(Character{}) + 1);
}

template <class String>
Array padded(const std::vector<String>& strings, DType dtype) {
  size_t width = 1;
  for (const String& string : strings) {
    require(string.empty() || string.back() != 0,
            "a .npy file cannot hold a string that ends in NUL");
    width = std::max(width, string.size());
  }
  Array stored = Array::zeros(dtype, {std::ssize(strings), static_cast<int64_t>(width)});
  auto* row = reinterpret_cast<String::value_type*>(stored.data());
  for (const String& string : strings) std::ranges::copy(string, std::exchange(row, row + width));
  return stored;
}

}  // namespace

Array strings_from(const Array& stored, const Shape& shape) {
  std::vector<std::string> strings(element_count(shape));
  for (int64_t i = 0; i < std::ssize(strings); ++i) {
    const std::optional<std::string> text = stored.dtype() == DType::u8
                                                ? std::string(string_at<char>(stored, i))
                                                : to_utf8(string_at<char32_t>(stored, i));
    require(text.has_value(), "its string {} is not Unicode", i);
    strings[i] = *text;
  }
  return Array::of_strings(shape, std::move(strings));
}

Array padded_characters(const Array& strings) {
  std::vector<std::u32string> decoded;
  for (const Text& text : strings.values<const Text>()) {
    std::optional<std::u32string> characters = to_utf32(text.view());
    if (!characters) return padded(strings.to_strings(), DType::u8);
    decoded.push_back(std::move(*characters));
  }
  return padded(decoded, DType::u32);
}

}  // namespace tercel::cli
