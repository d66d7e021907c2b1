#pragma once

// A GraphDef and its functions, with positions in place of names. They point into the model's
// bytes.

#include <algorithm>
#include <compare>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/message.h"
#include "formats/source.h"

namespace tercel::tensorflow {

inline constexpr int most_outputs = 1 << 16;

/// One output of one of a function's operations.
struct Port {
  int node = 0;
  int index = 0;

  auto operator<=>(const Port&) const = default;
};

struct Function;

/// What runs as one: a function, or a branch or part of a loop in the midst of a graph.
struct Piece {
  const Function* function = nullptr;  ///< Null for the graph around it.
  std::vector<Port> parameters;
  std::vector<Port> results;

  /// Whether, as the body of a loop, it plainly leaves that variable as it is.
  bool hands_on(size_t variable) const {
    return variable < std::min(parameters.size(), results.size()) &&
           results[variable] == parameters[variable];
  }
};

/// A `NodeDef`.
struct Operation {
  std::string_view name;
  std::string_view type;
  std::vector<Port> inputs;
  /// The operations that must run before it, though it does not read them.
  std::vector<int> controls;
  std::vector<std::pair<std::string_view, Message>> attributes;
  /// Of TensorFlow 1's control flow: the else and then branches, or the condition and the body.
  std::vector<Piece> pieces;
  /// Whether it runs only in such a piece.
  bool is_inside_piece = false;
  /// Whether any other reads it or waits for it, as the file has them.
  bool is_used = false;

  /// Its `AttrValue`, which is empty if there is none.
  Message attribute(std::string_view key) const;
  /// Throws if there is none.
  Port input(size_t position) const;
};

/// The main graph is one too, without parameters or results.
struct Function {
  std::vector<Operation> nodes;
  std::unordered_map<std::string_view, int> positions;
  Piece whole;

  /// The port that the main graph calls "name" or "name:1".
  Port port_named(std::string_view name) const;
};

/// A function is parsed when it is first asked for: a SavedModel has many that only train.
class Library {
 public:
  Library(const Message& graph, const Source& source);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  const Function& main() const { return main_; }
  /// Throws if there is none of that name.
  const Function& function(std::string_view name);

  /// The function that the operation only calls, or null.
  const Function* callee(const Operation& operation);
  /// The pieces of a conditional, by the value that chooses them, or the two of a loop.
  std::vector<const Piece*> pieces(const Operation& operation);

 private:
  struct Definition {
    Message message;
    Message signature;
    std::unordered_map<std::string_view, int> results;
  };

  const Definition* find(std::string_view name) const;
  Port port_in_function(const Function& function, std::string_view name) const;
  void read_nodes(Function& function, const std::vector<Message>& nodes) const;

  const Source& source_;
  std::unordered_map<std::string_view, Definition> definitions_;
  std::map<std::string_view, Function> functions_;
  Function main_;
};

/// The names of the outputs, for an operator that has several of different names.
std::vector<std::string_view> output_names(std::string_view type);

/// Whether the operator gives its first operand, as far as inference goes.
bool is_identity(std::string_view type);

inline bool is_loop(const Operation& operation) {
  return operation.type == "While" || operation.type == "StatelessWhile";
}

bool is_any_of(std::string_view type, std::initializer_list<std::string_view> types);

}  // namespace tercel::tensorflow
