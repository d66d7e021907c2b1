#pragma once

// Calls are expanded where they stand, so one node of a function stands for a value in each use of
// that function. A scope is such a use.

#include <deque>
#include <map>
#include <optional>

#include "formats/tensorflow/graph.h"
#include "program/program.h"

namespace tercel::tensorflow {

struct Scope;

struct Place {
  Scope* scope = nullptr;
  Port port;

  const Operation& operation() const;
  Place input(size_t position) const { return {scope, operation().input(position)}; }

  auto operator<=>(const Place&) const = default;
};

struct Scope {
  const Function* function = nullptr;
  int depth = 0;
  /// Which of the program's open regions its steps go into, from the outermost.
  int region = 0;

  /// Of a piece in the midst of a graph: the scope of that graph, and what chooses it if it is a
  /// branch.
  Scope* outer = nullptr;
  std::optional<Port> predicate;

  /// Parameters that stand for values elsewhere.
  std::map<Port, Place> arguments;
  std::map<Port, Slot> slots;
  std::map<int, Step*> steps;
  std::map<int, Scope*> calls;
};

inline const Operation& Place::operation() const { return scope->function->nodes[port.node]; }

class Scopes {
 public:
  Scopes(Library& library, int64_t model_bytes);

  Library& library() { return library_; }
  Scope& main() { return scopes_.front(); }

  /// The scope of a piece of the operation at `place`, with no parameter bound yet.
  Scope& open(const Place& place, const Piece& piece, int region);
  /// The same, with the operation's inputs from `first` on for its parameters.
  Scope& open_with_inputs(const Place& place, const Piece& piece, int region, size_t first);
  /// The scope of the function that the operation calls, or null if it is no call.
  Scope* called_by(const Place& place);

  /// Follows a value through identities, calls and parameters, to where it is made or has a slot.
  Place origin(Place place);

  /// Throws once the model has expanded to far more than its size, in units of about one look-up.
  void spend(int64_t work);

 private:
  std::optional<Place> source_of(const Place& place);

  Library& library_;
  std::deque<Scope> scopes_;
  int64_t work_left_;
};

}  // namespace tercel::tensorflow
