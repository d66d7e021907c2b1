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

void read_type(std::string_view description, NpyHeader& header) {
  const std::string_view code =
      description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
  require(!code.starts_with('O'),
          "it holds pickled Python objects, which Tercel never loads; save an array of numbers, or "
          "strings with dtype=str");
  if (code.starts_with('U') || code.starts_with('S')) {
    header.dtype = code.starts_with('U') ? DType::u32 : DType::u8;
    header.string_width = Literals(code.substr(1)).integer();
    require(header.string_width > 0, "its header is damaged: its strings have no width");
  } else if (code == "V1" || code == "f1") {
    header.dtype = code == "f1" ? DType::f8e5m2 : unnamed_minute_type;
  } else if (const auto* found = std::ranges::find(type_codes, code); found != type_codes.end()) {
    header.dtype = static_cast<DType>(found - type_codes.begin());
  } else {
    fail(ErrorCode::unsupported,
         "its element type is \"{}\", but Tercel reads only floats, integers, booleans and strings",
         description);
  }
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
  NpyHeader header{.shape = *shape,
                   .byte_order = description->starts_with('>') ? ByteOrder::big : ByteOrder::little,
                   .fortran_order = *fortran_order};
  read_type(*description, header);
  return header;
}

std::string format_npy_header(const NpyHeader& header) {
  std::string extents;
  for (const int64_t extent : header.shape) extents += fmt::format("{},", extent);
  const std::string code =
      header.string_width
          ? fmt::format("{}{}", header.dtype == DType::u32 ? 'U' : 'S', *header.string_width)
          : std::string(type_codes.at(static_cast<size_t>(header.dtype)));
  return fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({})}}", code, extents);
}

}  // namespace tercel::cli
