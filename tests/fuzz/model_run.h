#pragma once

#include <string_view>

#include "tercel/model.h"

namespace tercel::fuzz {

/// Describes, prepares and runs a model. `inputs` has a line for each input, such as
/// "int64 2,3 : 0,-1": a type and a shape, for where the model declares none, and elements to
/// repeat.
void exercise(const Model& model, std::string_view inputs);

}  // namespace tercel::fuzz
