#include "formats/openvino/text.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.h"

namespace tercel::openvino {
namespace {

struct TypeName {
  std::string_view element_type;
  std::string_view precision;  ///< Where that is another word.
  DType dtype;
};

constexpr auto type_names = std::to_array<TypeName>({
    {"f32", "fp32", DType::f32},
    {"f16", "fp16", DType::f16},
    {"f64", "fp64", DType::f64},
    {"bf16", "", DType::bf16},
    {"boolean", "bool", DType::boolean},
    {"i64", "", DType::i64},
    {"i32", "", DType::i32},
    {"i16", "", DType::i16},
    {"i8", "", DType::i8},
    {"i4", "", DType::i4},
    {"u64", "", DType::u64},
    {"u32", "", DType::u32},
    {"u16", "", DType::u16},
    {"u8", "", DType::u8},
    {"u4", "", DType::u4},
    {"u2", "", DType::u2},
    {"f8e4m3", "", DType::f8e4m3fn},
    {"f8e5m2", "", DType::f8e5m2},
    {"f8e8m0", "", DType::f8e8m0},
    {"f4e2m1", "", DType::f4e2m1},
});

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  for (list = trimmed(list); !list.empty();) {
    const size_t end = std::min(list.find(','), list.size());
    items.push_back(trimmed(list.substr(0, end)));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return items;
}

template <class T>
T parse_number(std::string_view text) {
  text = trimmed(text);
  T number{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (stop == end && error == std::errc()) return number;
  const std::string word = lowercase(text);
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  fail(ErrorCode::invalid_model, "{:?} is not {}", text,
       std::integral<T> ? "an integer" : "a number");
}

template <class T>
std::vector<T> parse_numbers(std::string_view list) {
  std::vector<T> numbers;
  std::ranges::transform(items_of(list), std::back_inserter(numbers), parse_number<T>);
  return numbers;
}

template int64_t parse_number(std::string_view);
template double parse_number(std::string_view);
template std::vector<int64_t> parse_numbers(std::string_view);
template std::vector<double> parse_numbers(std::string_view);

Dimension parse_dimension(std::string_view text) {
  if (text == "?" || text == "-1" || text.find("..") != std::string_view::npos) return {};
  const auto extent = parse_number<int64_t>(text);
  if (extent < 0) fail(ErrorCode::invalid_model, "an axis cannot have the length {}", extent);
  return {extent};
}

std::optional<std::vector<Dimension>> parse_shape(std::string_view list) {
  if (trimmed(list) == "...") return std::nullopt;
  std::vector<Dimension> shape;
  std::ranges::transform(items_of(list), std::back_inserter(shape), parse_dimension);
  return shape;
}

std::optional<DType> find_dtype(std::string_view name) {
  const std::string word = lowercase(name);
  for (const auto& [element_type, precision, dtype] : type_names) {
    if (!word.empty() && (word == element_type || word == precision)) return dtype;
  }
  return std::nullopt;
}

DType parse_dtype(std::string_view name) {
  const std::optional<DType> dtype = find_dtype(name);
  if (!dtype) fail(ErrorCode::unsupported, "Tercel lacks the element type {:?}", name);
  return *dtype;
}

}  // namespace tercel::openvino
