#include "cli/files/npy_header.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "core/fail.h"

namespace tercel::cli {
namespace {

// In the order of DType. NumPy has no bfloat16, and saves that of ml_dtypes as two opaque bytes.
constexpr auto type_codes = std::to_array<std::string_view>(
    {"f4", "f8", "f2", "V2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"});

/// Reads the few kinds of Python literal that a header holds.
class Literals {
 public:
  explicit Literals(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_spaces();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }

  /// Calls `read_item` for each item between two brackets. A comma may follow the last.
  template <class ReadItem>
  void items(std::string_view open, std::string_view close, ReadItem read_item) {
    expect(open);
    while (!accept(close)) {
      read_item();
      if (accept(",")) continue;
      expect(close);
      return;
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'") expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    expect("False");
    return false;
  }

  int64_t integer() {
    skip_spaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) refuse("a number");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2's mark of a long
    return value;
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail(ErrorCode::bad_input, "its header is damaged: expected {} at \"{}\"", expected,
         rest_.substr(0, std::min<size_t>(rest_.find('\0'), 16)));
  }

  std::string_view rest_;
};

DType dtype_described(std::string_view description) {
  const std::string_view code =
      description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  require(!code.starts_with('O'),
          "it holds pickled Python objects, which Tercel never loads; save an array of numbers");
  const auto* found = std::ranges::find(type_codes, code);
  if (found == type_codes.end()) {
    fail(ErrorCode::unsupported,
         "its element type is \"{}\", but Tercel reads only floats, integers and booleans",
         description);
  }
  return static_cast<DType>(found - type_codes.begin());
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  std::optional<std::string_view> description;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;
  Literals literals(text);
  literals.items("{", "}", [&] {
    const std::string_view key = literals.string();
    literals.expect(":");
    if (key == "descr") {
      require(!literals.accept("["), "it holds records with named fields, not plain numbers");
      description = literals.string();
    } else if (key == "fortran_order") {
      fortran_order = literals.boolean();
    } else {
      require(key == "shape", "its header is damaged: it has the unknown key \"{}\"", key);
      Shape& extents = shape.emplace();
      literals.items("(", ")", [&] { extents.push_back(literals.integer()); });
    }
  });
  if (!description || !fortran_order || !shape) {
    fail(ErrorCode::bad_input, "its header is damaged: it lacks descr, fortran_order or shape");
  }
  return {.dtype = dtype_described(*description),
          .shape = *shape,
          .byte_order = description->starts_with('>') ? ByteOrder::big : ByteOrder::little,
          .fortran_order = *fortran_order};
}

std::string format_npy_header(DType dtype, const Shape& shape) {
  std::string extents;
  for (const int64_t extent : shape) extents += fmt::format("{},", extent);
  return fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}",
                     type_codes.at(static_cast<size_t>(dtype)), extents);
}

}  // namespace tercel::cli
