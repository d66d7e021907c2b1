#pragma once

// The part of Python that `torch.jit.save` writes. It spells every operator as a call, and has no
// `break`, `continue` or early `return`.

#include <map>
#include <string_view>
#include <vector>

#include "formats/pytorch/evaluation/objects.h"

namespace tercel::pytorch {

struct Expression {
  enum class Kind : uint8_t {
    literal,
    name,
    attribute,  ///< (owner)
    subscript,  ///< (container, keys...)
    call,       ///< (function, arguments...)
    keyword,    ///< (value), among arguments
    tuple,
    list,
    dict,  ///< (key, value, key, value...)
  };

  Kind kind = Kind::literal;
  std::string_view name;
  Object value;
  std::vector<Expression> parts;

  /// "List" for both `List` and `List[int]`.
  std::string_view head() const { return kind == Kind::subscript ? parts[0].name : name; }
};

struct Statement {
  enum class Kind : uint8_t { assign, evaluate, give, branch, repeat, count, with };

  Kind kind;
  Expression value;
  Expression target;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

struct Parameter {
  std::string_view name;
  Expression type;
  std::optional<Expression> fallback;
};

struct Function {
  std::vector<Parameter> parameters;
  std::vector<Statement> body;
};

/// A class, or the top of a file.
struct Scope {
  std::string_view base;
  /// Declared with a type, in order.
  std::vector<Parameter> fields;
  /// Assigned, as `__parameters__` and the members of an enumeration are.
  std::map<std::string_view, Expression> constants;
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Scope> classes;
  /// Of a class: the attributes that its methods assign to, other than in `__init__`.
  std::vector<std::string_view> assigned;
};

/// The result refers to `text`.
Scope parse_file(Heap& heap, std::string_view text);

}  // namespace tercel::pytorch
