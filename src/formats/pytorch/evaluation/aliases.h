#pragma once

// Writes in place become new values. A write to a view is carried back to the tensor under it, and
// its other views are read again from that. The steps for this are dropped unless something reads
// their results, so `relu_` costs what `relu` does.

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// What the tensor or list holds now. Any other object is itself.
Object current(Machine& machine, const Object& object);

/// Writes all of a tensor's elements.
void overwrite(Machine& machine, Cell* tensor, Slot value);

/// Changes what a list, a dict or an attribute holds.
void replace(Machine& machine, Cell* container, Object content);

/// Makes `cell` the view that `operation` reads from `parent`.
void make_view(Cell* cell, Cell* parent, Operation operation);

/// The tensor in `slot`, as the item of a list that only a run can tell.
Cell* item_of(Machine& machine, const Object& list, int64_t position, Slot slot);

/// Notes that `heir` may or may not share memory with `source`. A write to one
/// of them then puts the other in doubt, and to read that is refused.
void may_alias(Cell* heir, const Object& source);
/// The same for each item, if `list` is one whose items are known.
void may_alias_items(Cell* heir, const Object& list);

/// Turns a view into a value of its own that may alias its parent.
void detach(Machine& machine, Cell* cell);

Cell* root_of(Cell* cell);

}  // namespace tercel::pytorch
