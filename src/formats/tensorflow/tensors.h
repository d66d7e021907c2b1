#pragma once

// Element types, shapes and constants.

#include <optional>
#include <vector>

#include "formats/message.h"
#include "formats/source.h"
#include "tercel/model.h"

namespace tercel::tensorflow {

/// None for complex numbers, resources and other types that no tensor here has.
std::optional<DType> find_dtype(int64_t code);
DType dtype_from_code(int64_t code);
/// The type of the two parts, if the code is that of a complex type.
std::optional<DType> complex_part(int64_t code);

/// A `TensorShapeProto`, with -1 for an open axis.
std::vector<int64_t> read_extents(const Message& shape);
std::optional<std::vector<Dimension>> read_declared_shape(const Message& shape);

/// A `TensorProto`.
Tensor read_tensor(const Message& tensor, const Source& source);

}  // namespace tercel::tensorflow
