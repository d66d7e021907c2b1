// Tokenizer, with which converted scikit-learn pipelines on text begin.

#include "formats/onnx/operators/microsoft/families.h"

#include <algorithm>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "ops/strings.h"

namespace tercel::onnx {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// The position after the character at `position`.
size_t after(std::string_view text, size_t position) {
  ++position;
  while (position < text.size() && !starts_character(text[position])) ++position;
  return position;
}

class Tokenizer {
 public:
  explicit Tokenizer(const Call& call) : fewest_characters_(call.attribute<int64_t>("mincharnum")) {
    expect_valid(fewest_characters_ > 0, "its mincharnum is not positive");
    const auto& separators = list_or_empty<Strings>(call, "separators");
    const auto token = call.attribute<std::string>("tokenexp", "");
    expect_valid(!separators.empty() || !token.empty(), "it needs separators or tokenexp");
    if (separators.empty() ? token == "." : separators == Strings{""}) {
      token_.emplace("(?s).");
    } else if (separators.empty()) {
      token_.emplace(token);
    } else {
      for (const std::string& separator : separators) separators_.emplace_back(separator);
    }
  }

  ops::Pieces tokens(std::string_view text) const {
    if (token_) return matches(text);
    ops::Pieces pieces{text};
    for (const ops::Pattern& separator : separators_) {
      for (const std::string_view piece : std::exchange(pieces, {})) cut(piece, separator, pieces);
    }
    return pieces;
  }

 private:
  bool is_long_enough(std::string_view token) const {
    return std::ranges::count_if(token, starts_character) >= fewest_characters_;
  }

  ops::Pieces matches(std::string_view text) const {
    ops::Pieces found;
    for (std::string_view match = token_->search(text, 0); match.data() != nullptr;) {
      const size_t start = match.data() - text.data();
      const bool counts = is_long_enough(match);
      if (counts) found.push_back(match);
      match = token_->search(text, counts ? start + match.size() : after(text, start));
    }
    return found;
  }

  void cut(std::string_view text, const ops::Pattern& separator, ops::Pieces& pieces) const {
    for (size_t start = 0; start < text.size();) {
      const std::string_view gap = separator.search(text, start);
      const size_t end = gap.data() != nullptr ? gap.data() - text.data() : text.size();
      const std::string_view piece = text.substr(start, end - start);
      if (is_long_enough(piece)) pieces.push_back(piece);
      start = gap.empty() ? after(text, end) : end + gap.size();
    }
  }

  int64_t fewest_characters_;
  std::optional<ops::Pattern> token_;
  std::vector<ops::Pattern> separators_;
};

Tensor tokenize(const Call& call) {
  call.run_each_time();
  const Tokenizer& tokenizer = call.once([&] { return Tokenizer(call); });
  const Array x = call.compute(call.input(0));
  std::vector<ops::Pieces> rows;
  for (const Text text : x.values<const Text>()) rows.push_back(tokenizer.tokens(text.view()));
  if (flag(call, "mark") && !std::ranges::all_of(rows, &ops::Pieces::empty)) {
    for (ops::Pieces& row : rows) {
      row.insert(row.begin(), "\x02");  // ASCII's start and end of text
      row.emplace_back("\x03");
    }
  }
  return call.result(ops::padded_rows(x.shape(), rows, call.attribute<std::string>("pad_value")));
}

}  // namespace

Family tokenizer_operators() { return {{"Tokenizer", tokenize}}; }

}  // namespace tercel::onnx
