#pragma once

#include <optional>

#include "formats/message.h"
#include "formats/source.h"
#include "program/program.h"

namespace tercel::onnx {

/// The value of an `AttributeProto` that holds no graph. None for a type, which says nothing that
/// the values do not.
std::optional<Attribute> read_attribute(const Message& attribute, Source& source);

/// Gives a step's attributes, once it has them all, the form that operators take.
void finish_attributes(Step& step);

/// A `SparseTensorProto`, as a constant with all its zeros.
Tensor read_sparse_tensor(const Message& sparse, Source& source);

}  // namespace tercel::onnx
