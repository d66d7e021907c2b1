#pragma once

// Reading an operator's settings, whichever way its version of the standard passes them.

#include <optional>

#include "formats/arguments.h"

namespace tercel::onnx {

/// A list that was an attribute in early versions, and became an operand in later ones.
std::optional<Integers> optional_list(const Call& call, std::string_view attribute, int input);
Integers list(const Call& call, std::string_view attribute, int input);

/// The attribute "axis", resolved against `x`.
int axis_of(const Call& call, const Tensor& x, int64_t fallback);

/// The element type that an attribute names.
DType type_attribute(const Call& call, std::string_view name, DType fallback);

}  // namespace tercel::onnx
