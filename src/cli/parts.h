#pragma once

// Files hold only arrays, so other values are kept in parts: a sequence as NAME/0, NAME/1 and so
// on, and maps as NAME/keys and NAME/values. An absent value has no parts.

#include "tercel/model.h"

namespace tercel::cli {

NamedArrays parts_of(const NamedValues& values);

/// Moves the parts of the value `name` out of `arrays`, and drops that name from theirs.
NamedArrays take_parts(NamedArrays& arrays, const std::string& name);

/// An input that is no tensor. A sequence takes any parts in their order. `path` is for errors.
Value assemble(const ValueInfo& input, const NamedArrays& parts, const std::string& path);

}  // namespace tercel::cli
