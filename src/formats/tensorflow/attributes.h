#pragma once

#include <optional>

#include "formats/message.h"
#include "formats/source.h"
#include "program/call.h"

namespace tercel::tensorflow {

/// An `AttrValue`. Booleans and the codes of types are integers, and a shape is a list of them.
/// None for an empty list, a shape that is not known, or a function.
std::optional<Attribute> read_attribute(const Message& value, const Source& source);

}  // namespace tercel::tensorflow
