#include "formats/pytorch/script/syntax.h"

#include <limits>

#include "core/fail.h"
#include "formats/pytorch/script/tokens.h"

namespace tercel::pytorch {
namespace {

using Kind = Expression::Kind;

// A chain of `elif` is written as blocks inside one another.
constexpr int most_depth = 256;

std::optional<Object> literal_named(std::string_view word) {
  if (word == "None") return None();
  if (word == "True" || word == "False") return word == "True";
  if (word == "inf") return std::numeric_limits<double>::infinity();
  if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
  return {};
}

Expression around(Kind kind, Expression first, std::string_view name = {}) {
  Expression outer{kind, name};
  outer.parts.push_back(std::move(first));
  return outer;
}

class Parser {
 public:
  Parser(Heap& heap, std::string_view text) : tokens_(heap, text) {}

  Scope scope(int64_t outer) {
    Scope scope;
    for_each_line(outer, [&](int64_t indentation) {
      if (outer < 0 && tokens_.accept("class")) {
        const std::string_view name = tokens_.word();
        const std::string_view base = tokens_.text() == "(" ? primary(0).name : "";
        tokens_.expect(":");
        (scope.classes[name] = this->scope(indentation)).base = base;
      } else if (tokens_.accept("def")) {
        const std::string_view name = tokens_.word();
        assigned_.clear();
        scope.functions[name] = function(indentation);
        if (name != "__init__")
          scope.assigned.insert(scope.assigned.end(), assigned_.begin(), assigned_.end());
      } else {
        declaration(scope);
      }
    });
    return scope;
  }

 private:
  /// Of the block that is indented further than `outer`.
  template <class Parse>
  void for_each_line(int64_t outer, const Parse& parse) {
    while (true) {
      if (tokens_.kind() != Tokens::Kind::new_line) tokens_.fail_for("the end of the line");
      const int64_t indentation = tokens_.indentation();
      if (indentation <= outer) return;
      tokens_.advance();
      if (!tokens_.accept("pass")) parse(indentation);
    }
  }

  void declaration(Scope& scope) {
    const Expression target = expression(0);
    // A name that is no identifier is declared as `__annotations__["0"] = type`.
    if (target.kind == Kind::subscript && target.parts.size() == 2) {
      tokens_.expect("=");
      scope.fields.push_back({known_text(target.parts[1].value), expression(0)});
    } else if (tokens_.accept(":")) {
      scope.fields.push_back(typed(target.name));
    } else {
      tokens_.expect("=");
      scope.constants[target.name] = expression(0);
    }
  }

  Parameter typed(std::string_view name) {
    Parameter parameter{name, expression(0)};
    if (tokens_.accept("=")) parameter.fallback = expression(0);
    return parameter;
  }

  Function function(int64_t indentation) {
    Function function;
    tokens_.expect("(");
    separated(")", [&] {
      if (tokens_.accept("*")) return;
      const std::string_view name = tokens_.word();
      function.parameters.push_back(tokens_.accept(":") ? typed(name) : Parameter{name});
    });
    if (tokens_.accept("->")) expression(0);
    function.body = block(indentation, 0);
    return function;
  }

  std::vector<Statement> block(int64_t outer, int depth) {
    if (depth > most_depth) tokens_.fail_for("a block that is less deep");
    std::vector<Statement> statements;
    tokens_.expect(":");
    for_each_line(outer, [&](int64_t indentation) {
      if (!tokens_.accept("else")) {
        statements.push_back(statement(indentation, depth));
      } else if (statements.empty() || statements.back().kind != Statement::Kind::branch) {
        tokens_.fail_for("a statement");
      } else {
        statements.back().otherwise = block(indentation, depth + 1);
      }
    });
    return statements;
  }

  Statement statement(int64_t indentation, int depth) {
    using enum Statement::Kind;
    if (depth == 0 && tokens_.accept("return")) return {give, expressions()};
    Statement result{evaluate};
    if (tokens_.accept("if")) {
      result = {branch, expression(0)};
    } else if (tokens_.accept("while")) {
      result = {repeat, expression(0)};
    } else if (tokens_.accept("for")) {
      result = {.kind = count, .target = expression(0)};
      tokens_.expect("in");
      tokens_.expect("range");
      result.value = expression(0);
    } else if (tokens_.accept("with")) {
      result = {with, expression(0)};
      if (tokens_.accept("as")) result.target = expression(0);
    } else {
      result.value = expressions();
      if (tokens_.accept(":")) expression(0);
      if (!tokens_.accept("=")) return result;
      if (result.value.kind == Kind::attribute) assigned_.push_back(result.value.name);
      return {assign, expressions(), std::move(result.value)};
    }
    result.body = block(indentation, depth + 1);
    return result;
  }

  /// One, or a tuple without its brackets.
  Expression expressions() {
    Expression first = expression(0);
    if (tokens_.text() != ",") return first;
    Expression all = around(Kind::tuple, std::move(first));
    while (tokens_.accept(",") && tokens_.text() != "=" && tokens_.kind() != Tokens::Kind::new_line)
      all.parts.push_back(expression(0));
    return all;
  }

  /// Gives whether there was a comma.
  template <class Parse>
  bool separated(std::string_view closing, const Parse& parse) {
    bool has_comma = false;
    while (!tokens_.accept(closing)) {
      parse();
      if (tokens_.text() == closing) continue;
      tokens_.expect(",");
      has_comma = true;
    }
    return has_comma;
  }

  Expression expression(int depth) {
    // Each link of a chain such as `a.b(c)[d]` may itself be deep.
    constexpr int most_links = 32;
    if (depth > most_links) tokens_.fail_for("an expression that is less deep");
    Expression result = primary(depth);
    for (int link = 0; link < most_links; ++link) {
      if (tokens_.accept(".")) {
        result = around(Kind::attribute, std::move(result), tokens_.word());
      } else if (tokens_.accept("[")) {
        result = around(Kind::subscript, std::move(result));
        separated("]", [&] { result.parts.push_back(expression(depth + 1)); });
      } else if (tokens_.accept("(")) {
        result = around(Kind::call, std::move(result));
        separated(")", [&] {
          Expression argument = expression(depth + 1);
          result.parts.push_back(tokens_.accept("=")
                                     ? around(Kind::keyword, expression(depth + 1), argument.name)
                                     : std::move(argument));
        });
      } else {
        break;
      }
    }
    return result;
  }

  Expression primary(int depth) {
    Expression result{.value = tokens_.value()};
    const auto add_part = [&] { result.parts.push_back(expression(depth + 1)); };
    if (tokens_.kind() == Tokens::Kind::literal) {
      tokens_.advance();
    } else if (tokens_.accept("-")) {
      const Object named = literal_named(tokens_.word()).value_or(None());
      if (!std::holds_alternative<double>(named)) tokens_.fail_for("a number");
      result.value = -std::get<double>(named);
    } else if (tokens_.accept("(")) {
      result.kind = Kind::tuple;
      if (!separated(")", add_part) && result.parts.size() == 1) return std::move(result.parts[0]);
    } else if (tokens_.accept("[")) {
      result.kind = Kind::list;
      separated("]", add_part);
    } else if (tokens_.accept("{")) {
      result.kind = Kind::dict;
      separated("}", [&] {
        add_part();
        tokens_.expect(":");
        add_part();
      });
    } else {
      const std::string_view word = tokens_.word();
      const std::optional<Object> literal = literal_named(word);
      return literal ? Expression{.value = *literal} : Expression{Kind::name, word};
    }
    return result;
  }

  Tokens tokens_;
  std::vector<std::string_view> assigned_;
};

}  // namespace

Scope parse_file(Heap& heap, std::string_view text) { return Parser(heap, text).scope(-1); }

}  // namespace tercel::pytorch
