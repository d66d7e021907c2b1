#include "fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>

namespace tercel::fuzz {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view letters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

bool is_text(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return c >= ' ' || c == '\n' || c == '\t'; });
}

/// The words that begin with one of `starts`.
std::vector<std::string_view> words_in(std::string_view text, std::string_view starts) {
  const auto is_inside = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string_view> words;
  for (const auto* first = text.begin();
       (first = std::find_if(first, text.end(), is_inside)) != text.end();) {
    const auto* last = std::find_if_not(first, text.end(), is_inside);
    if (starts.find(*first) != std::string_view::npos) words.emplace_back(first, last);
    first = last;
  }
  return words;
}

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

enum class Wire : uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

/// Of a protocol buffer message, read without its schema.
struct Field {
  uint64_t tag = 0;
  std::string bytes;          ///< Unless it is a message.
  std::vector<Field> fields;  ///< If it is one.
  int copies = 1;

  Wire wire() const { return static_cast<Wire>(tag % 8); }
};

/// Empty if the bytes are no message.
std::vector<Field> parse(std::string_view bytes, int depth = 0) {
  std::vector<Field> fields;
  while (!bytes.empty() && depth < 32) {
    Field field{take_varint(bytes).value_or(0)};
    std::optional<uint64_t> size;
    if (std::string_view rest = bytes; field.wire() == Wire::varint && take_varint(rest))
      size = bytes.size() - rest.size();
    if (field.wire() == Wire::delimited) size = take_varint(bytes);
    if (field.wire() == Wire::fixed32) size = 4;
    if (field.wire() == Wire::fixed64) size = 8;
    if (field.tag < 8 || !size || *size > bytes.size()) return {};
    const std::string_view value = bytes.substr(0, *size);
    bytes.remove_prefix(*size);
    if (field.wire() == Wire::delimited && !is_text(value)) field.fields = parse(value, depth + 1);
    if (field.fields.empty()) field.bytes = value;
    fields.push_back(std::move(field));
  }
  return fields;
}

std::string serialize(const std::vector<Field>& fields) {
  std::string message;
  for (const Field& field : fields) {
    std::string value = field.bytes + serialize(field.fields);
    if (field.wire() == Wire::delimited) value.insert(0, varint(value.size()));
    for (int i = 0; i < field.copies; ++i) message += varint(field.tag) + value;
  }
  return message;
}

void flatten(std::vector<Field>& fields, std::vector<Field*>& all) {
  for (Field& field : fields) {
    all.push_back(&field);
    flatten(field.fields, all);
  }
}

}  // namespace

void Mutator::mutate(std::string& file) {
  if (!parse(file).empty()) {
    mutate_message(file);
  } else if (is_text(file)) {
    mutate_text(file);
  } else {
    mutate_words(file);
  }
}

void Mutator::mutate_text(std::string& text) {
  const size_t choice = below(8);
  const std::vector<std::string_view> words = words_in(text, choice < 6 ? digits : letters);
  if (words.empty()) return;
  const std::string_view word = pick(words);
  const size_t at = word.data() - text.data();
  const size_t comma = text.find_last_not_of(' ', at - 1);
  if (choice == 0) {
    text.insert(at, std::string(word) + ",");
  } else if (choice == 1 && comma < at && text[comma] == ',') {
    text.erase(comma, at + word.size() - comma);
  } else if (choice < 6) {
    const int64_t number = std::strtoll(&text[at], nullptr, 10);
    text.replace(at, word.size(), std::to_string(instead_of(number)));
  } else {
    text.replace(at, word.size(), instead_of(word, words));
  }
}

void Mutator::mutate_message(std::string& message) {
  std::vector<Field> fields = parse(message);
  std::vector<Field*> all;
  flatten(fields, all);
  std::vector<std::string_view> names;
  std::vector<Field*> leaves;
  for (Field* field : all) {
    if (!field->fields.empty()) continue;
    const bool is_name = field->wire() == Wire::delimited && is_text(field->bytes);
    if (is_name) names.emplace_back(field->bytes);
    // Most names only join nodes, and most changes to them are refused at once.
    if (!is_name || std::ranges::binary_search(operators_, field->bytes) || below(4) == 0)
      leaves.push_back(field);
  }
  if (leaves.empty() || below(4) == 0) {
    pick(all)->copies = below(2) == 0 ? 0 : 2;
  } else if (Field& leaf = *pick(leaves); leaf.wire() == Wire::varint) {
    std::string_view bytes = leaf.bytes;
    leaf.bytes = varint(instead_of(static_cast<int64_t>(*take_varint(bytes))));
  } else if (leaf.wire() == Wire::delimited) {
    mutate_leaf(leaf.bytes, names);
  } else {
    const float number = odd_float();
    std::memcpy(leaf.bytes.data(), &number, sizeof number);
  }
  message = serialize(fields);
}

/// A name, a packed list, or a tensor's elements.
void Mutator::mutate_leaf(std::string& bytes, std::span<const std::string_view> names) {
  if (is_text(bytes)) {
    bytes = instead_of(bytes, names);
  } else if (bytes.size() % 4 == 0 && below(4) != 0) {
    mutate_words(bytes);
  } else {
    std::vector<int64_t> numbers;
    for (std::string_view rest = bytes; !rest.empty();)
      numbers.push_back(static_cast<int64_t>(take_varint(rest).value_or(0)));
    int64_t& number = numbers[below(numbers.size())];
    number = instead_of(number);
    numbers.resize(numbers.size() + pick(std::array{-1, 0, 0, 0, 1}), 1);
    bytes.clear();
    for (const int64_t each : numbers) bytes += varint(each);
  }
}

/// In flat buffers and tensors, a small aligned word is as a rule a length, an extent or an index.
void Mutator::mutate_words(std::string& bytes) {
  if (bytes.size() < sizeof(int32_t)) return;
  size_t at = 0;
  int32_t word = 0;
  const auto is_small = [&] { return word > -16 && word < 16; };
  for (int tries = 0; tries < 4 && (tries == 0 || !is_small()); ++tries) {
    at = below(bytes.size() / sizeof word) * sizeof word;
    std::memcpy(&word, &bytes[at], sizeof word);
  }
  const int64_t number = is_small() ? instead_of(word) : std::bit_cast<int32_t>(odd_float());
  const bool may_be_wide = at % sizeof number == 0 && bytes.size() % sizeof number == 0 &&
                           is_small() && (bytes[at + 4] == 0 || bytes[at + 4] == '\xFF');
  std::memcpy(&bytes[at], &number, may_be_wide && below(4) != 0 ? sizeof number : sizeof word);
}

int64_t Mutator::instead_of(int64_t number) {
  // Unsigned, to wrap.
  const auto near = [&](uint64_t centre) { return static_cast<int64_t>(centre + below(3) - 1); };
  const uint64_t edge = uint64_t{1} << pick(std::array{8, 16, 31, 31, 32, 62, 63, 63, 63});
  switch (below(8)) {
    case 0: return 0;
    case 1: return -static_cast<int64_t>(1 + below(5));
    case 2: return near(number);
    case 3:
    case 4: return static_cast<int64_t>(below(18));
    case 5: return near(0 - edge);
    default: return near(edge);
  }
}

float Mutator::odd_float() {
  using Limits = std::numeric_limits<float>;
  const float magnitude = pick(std::array{0.0F, 0.5F, 1.0F, 3.0F, 3e9F, 1e19F, Limits::min(),
                                          Limits::max(), Limits::infinity(), Limits::quiet_NaN()});
  return below(3) == 0 ? -magnitude : magnitude;
}

std::string Mutator::instead_of(std::string_view name, std::span<const std::string_view> names) {
  if (std::ranges::binary_search(operators_, name)) return pick(operators_);
  return std::string(below(4) == 0 ? "" : pick(names));
}

}  // namespace tercel::fuzz
