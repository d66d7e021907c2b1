#pragma once

// Variables and tables. A model's own initializers say what each starts as, and it stays that.

#include <map>
#include <span>
#include <vector>

#include "formats/tensorflow/scopes.h"

namespace tercel::tensorflow {

class State {
 public:
  /// Follows the main graph's `initializers`, in order, and the nodes of a `run`, without running
  /// them.
  State(Scopes& scopes, std::span<const int> initializers, std::span<const int> run);

  /// A variable's value, or the operation that fills a table. Throws if nothing sets it.
  Place initial_value(const Operation& holder) const;
  /// An operation by which a run changes it, or null. Keras advances seeds that inference never
  /// reads, so that alone is no reason to refuse a model.
  const Operation* writer_of(const Operation& holder) const;

 private:
  void follow(Scope& scope, std::span<const int> nodes, bool initializes);

  Scopes& scopes_;
  std::map<std::string_view, Place> values_;
  std::map<std::string_view, const Operation*> writers_;
};

/// Whether the operation is a variable or a table.
bool holds_state(const Operation& operation);
/// Whether it fills the table that is its first operand.
bool fills_table(const Operation& operation);

/// The nodes of `function` that running `roots` would run, in the order of the file.
std::vector<int> needed_by(const Function& function, std::vector<int> roots);

}  // namespace tercel::tensorflow
