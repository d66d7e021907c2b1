#pragma once

#include "formats/pytorch/evaluation/binding.h"

namespace tercel::pytorch {

/// Calls an operator, by a name such as "add_" or "torchvision.nms". One that Tercel lacks is
/// noted, and gives a tensor, so that the others are found too.
Object call(Machine& machine, std::string_view name, const Objects& positional,
            const Keywords& keywords = {});

/// The same, but only for the rows of the table, which change no list.
Object call_row(Machine& machine, std::string_view name, const Objects& positional,
                const Keywords& keywords = {});

/// A slot that holds what the object does now.
Slot slot_of(Machine& machine, const Object& object);

/// The items of a tuple or a list, which must have that many.
Objects unpack(Machine& machine, const Object& object, size_t count);

}  // namespace tercel::pytorch
