#include "formats/pytorch/exported/guards.h"

#include <fmt/format.h>

#include <array>
#include <limits>

#include "formats/context.h"
#include "formats/pytorch/evaluation/calls.h"
#include "formats/pytorch/evaluation/control.h"
#include "formats/pytorch/script/tokens.h"

namespace tercel::pytorch {
namespace {

struct Infix {
  std::string_view sign;
  int strength;
  std::string_view name;
};

constexpr auto infixes = std::to_array<Infix>({
    {"or", 1, "or_"},
    {"and", 2, "and_"},
    {"==", 3, "eq"},
    {"!=", 3, "ne"},
    {"<", 3, "lt"},
    {"<=", 3, "le"},
    {">", 3, "gt"},
    {">=", 3, "ge"},
    {"|", 4, "or_"},
    {"&", 5, "and_"},
    {"+", 6, "add"},
    {"-", 6, "sub"},
    {"*", 7, "mul"},
    {"/", 7, "div"},
    {"//", 7, "floordiv"},
    {"%", 7, "mod"},
    {"**", 8, "pow"},
});
constexpr int strength_of_not = 2;
constexpr int strength_of_minus = 7;

/// How the example lay in memory has no bearing on a result.
bool is_about_layout(std::string_view guard) {
  return std::ranges::any_of(
      std::array{"._base.", ".stride()", ".storage_offset()"},
      [&](const char* part) { return guard.find(part) != std::string_view::npos; });
}

/// As PyTorch spells a key in the name of an input.
std::string as_name(std::string_view key) {
  std::string name;
  for (const uint8_t c : key) {
    const bool continues_a_letter = (c & 0xC0) == 0x80;
    if (!continues_a_letter)
      name += c < 0x80 && std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '_';
  }
  return name;
}

/// Evaluates as it parses.
class Guard {
 public:
  Guard(Machine& machine, std::string_view text, const std::map<std::string, Object>& inputs)
      : machine_(machine), tokens_(machine.heap, text), inputs_(inputs) {}

  Object evaluate() {
    tokens_.advance();
    const Object holds = expression(0, 0);
    if (tokens_.kind() != Tokens::Kind::new_line) tokens_.fail_for("the end");
    return holds;
  }

 private:
  Object expression(int weaker, int depth) {
    check_nesting(depth);
    Object left = operand(depth);
    while (true) {
      const auto* infix = std::ranges::find(infixes, tokens_.text(), &Infix::sign);
      if (infix == infixes.end() || infix->strength <= weaker) return left;
      tokens_.advance();
      left = call(machine_, infix->name, {left, expression(infix->strength, depth + 1)});
    }
  }

  Objects bracketed(int depth) {
    Objects values;
    tokens_.expect("(");
    do values.push_back(expression(0, depth + 1));
    while (tokens_.accept(","));
    tokens_.expect(")");
    return values;
  }

  Object literal() {
    if (tokens_.kind() != Tokens::Kind::literal) tokens_.fail_for("a literal");
    const Object value = tokens_.value();
    tokens_.advance();
    return value;
  }

  Object operand(int depth) {
    if (tokens_.text() == "(") return bracketed(depth)[0];
    if (tokens_.accept("L")) return input();
    if (tokens_.accept("not"))
      return call(machine_, "not_", {expression(strength_of_not, depth + 1)});
    if (tokens_.accept("-"))
      return call(machine_, "neg", {expression(strength_of_minus, depth + 1)});
    if (tokens_.kind() != Tokens::Kind::word) return literal();
    std::string_view name = tokens_.word();
    if (tokens_.accept(".")) name = tokens_.word();
    if (name == "True" || name == "False") return name == "True";
    if (name == "inf") return std::numeric_limits<double>::infinity();
    const Objects arguments = bracketed(depth);
    if (name == "max" || name == "min")
      return call(machine_, name, {machine_.heap.list(arguments)});
    if (!match(name, arguments, {})) fail(ErrorCode::unsupported, "Tercel lacks {:?}", name);
    return call(machine_, name, arguments);
  }

  /// A number that is an input, as in `['n']`, or an extent of one, as in `['z'].k.size()[0]`.
  Object input() {
    std::vector<std::string> path;
    while (true) {
      if (tokens_.accept("[")) {
        path.push_back(as_name(to_text(literal())));
        tokens_.expect("]");
      } else if (!tokens_.accept(".")) {
        return input_at(path);
      } else if (const std::string_view word = tokens_.word();
                 word == "size" && tokens_.accept("(")) {
        for (const char* token : {")", "["}) tokens_.expect(token);
        const Object axis = literal();
        tokens_.expect("]");
        return call(machine_, "size", {input_at(path), known_integer(axis)});
      } else {
        path.push_back(as_name(word));
      }
    }
  }

  const Object& input_at(std::span<const std::string> path) const {
    const std::string name = fmt::to_string(fmt::join(path, "_"));
    auto found = inputs_.find(name);
    // The members of `**keywords` go by their keys alone.
    if (found == inputs_.end() && path.size() > 1)
      found = inputs_.find(name.substr(path[0].size() + 1));
    if (found == inputs_.end()) fail(ErrorCode::unsupported, "there is no input {:?}", name);
    return found->second;
  }

  Machine& machine_;
  Tokens tokens_;
  const std::map<std::string, Object>& inputs_;
};

}  // namespace

void add_guard(Machine& machine, std::string_view guard,
               const std::map<std::string, Object>& inputs) {
  if (is_about_layout(guard)) return;
  const Object holds =
      reading("guard", guard, [&] { return Guard(machine, guard, inputs).evaluate(); });
  check(machine, holds, fmt::format("the model was exported for inputs where {}", guard));
}

}  // namespace tercel::pytorch
