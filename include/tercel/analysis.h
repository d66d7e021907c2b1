#pragma once

// What can be told about a model without running it. `shapes` follows `Model::inputs()`, and these
// throw if the model does not take them.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"
#include "tercel/operation.h"

namespace tercel {

/// The types of the outputs, or of a map's values. None if the inputs' elements may decide those,
/// or what the model does.
std::optional<std::vector<TensorType>> output_types(const Model& model,
                                                    std::span<const Shape> shapes);

/// None if it is proven that each row of the outputs is what the same row of the inputs gives
/// alone, but for rounding. Otherwise, what stands in the way. Rows lie along the first axis, and
/// every shape has the same number of them, two or more.
std::optional<std::string> obstacle_to_batching(const Model& model, std::span<const Shape> shapes);

/// The model's own variables, which every session carries. As `SessionOptions::state`.
const std::map<std::string, std::string>& carried_state(const Model& model);

}  // namespace tercel
