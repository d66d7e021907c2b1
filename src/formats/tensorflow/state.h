#pragma once

// Variables and tables. A model's own initializers say what each starts as, and it stays that.

#include <map>
#include <span>
#include <vector>

#include "formats/missing_operators.h"
#include "formats/tensorflow/scopes.h"

namespace tercel::tensorflow {

class State {
 public:
  /// Follows the main graph's `initializers`, in order, without running them.
  State(Scopes& scopes, std::span<const int> initializers);

  /// A variable's value, or the operation that fills a table. Throws if nothing sets it.
  Place initial_value(const Operation& holder) const;

 private:
  std::map<std::string_view, Place> values_;
};

/// Whether the operation is a variable or a table.
bool holds_state(const Operation& operation);
/// Whether it fills the table that is its first operand.
bool fills_table(const Operation& operation);

/// The nodes of `function` that running `roots` would run, in the order of the file.
std::vector<int> needed_by(const Function& function, std::vector<int> roots);

/// Adds the operations that would change a variable or a table, among those of the main graph and
/// in the functions that they use. No output need depend on one for later runs to go wrong without
/// it.
void find_writes(Library& library, std::span<const int> nodes, MissingOperators& missing);

}  // namespace tercel::tensorflow
