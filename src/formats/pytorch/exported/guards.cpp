#include "formats/pytorch/exported/guards.h"

#include <array>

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
    {"+", 4, "add"},
    {"-", 4, "sub"},
    {"*", 5, "mul"},
    {"/", 5, "div"},
    {"//", 5, "floordiv"},
    {"%", 5, "mod"},
    {"**", 6, "pow"},
});

/// Evaluates as it parses. It throws on what it does not know.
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
    if (tokens_.accept("L")) return size();
    if (tokens_.accept("not")) return call(machine_, "not_", {expression(2, depth + 1)});
    if (tokens_.kind() != Tokens::Kind::word) return literal();
    std::string_view name = tokens_.word();
    if (tokens_.accept(".")) name = tokens_.word();
    const Objects arguments = bracketed(depth);
    if (name == "max" || name == "min")
      return call(machine_, name, {machine_.heap.list(arguments)});
    if (!match(name, arguments, {})) tokens_.fail_for("the end of a known function");
    return call(machine_, name, arguments);
  }

  /// `['z']['k']` is the input "z_k".
  Object size() {
    std::string name;
    while (tokens_.accept("[")) {
      name += (name.empty() ? "" : "_") + to_text(literal());
      tokens_.expect("]");
    }
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<uint8_t>(c)));
    if (!inputs_.contains(name)) tokens_.fail_for("an input");
    for (const char* token : {".", "size", "(", ")", "["}) tokens_.expect(token);
    const Object axis = literal();
    tokens_.expect("]");
    return call(machine_, "size", {inputs_.at(name), known_integer(axis)});
  }

  Machine& machine_;
  Tokens tokens_;
  const std::map<std::string, Object>& inputs_;
};

}  // namespace

void add_guard(Machine& machine, std::string_view guard,
               const std::map<std::string, Object>& inputs) {
  Object holds;
  try {
    holds = Guard(machine, guard, inputs).evaluate();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_model) throw;
    return;
  }
  check(machine, holds, fmt::format("the model was exported for inputs where {}", guard));
}

}  // namespace tercel::pytorch
