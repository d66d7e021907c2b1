#pragma once

// The few operators that a program's steps have. One of them runs any row of the ATen table.

#include "formats/pytorch/evaluation/objects.h"

namespace tercel::pytorch {

/// What a step does with its operation.
enum class Mode : uint8_t {
  plain,
  in_place,    ///< Gives the result the type of the first operand, whose shape it must have.
  renew,       ///< Reads a view again. A last operand has what it held so far.
  write_back,  ///< Gives the parent of a view, after a last operand is written to the view.
};

struct Task {
  Operation operation;
  Mode mode = Mode::plain;
};

/// The results of a row. Without a call, all its arguments must be constants.
LazyValues results_of(const Overload& overload, const Arguments& arguments);

namespace steps {

/// Carries out the `Task` that the step keeps.
extern const Operator task;
/// On a condition, runs its "body" or "otherwise".
extern const Operator branch;
/// Takes a condition and the values that it carries. Its "body" maps those to their next ones.
extern const Operator loop;
/// Gives the items of a list, which must be as many as its results.
extern const Operator unpack;
/// Gives its first operand, or None if it has none. The others are only made to run.
extern const Operator first_operand;
/// Refuses to give an operand that is `in_doubt`.
extern const Operator doubt;

}  // namespace steps
}  // namespace tercel::pytorch
