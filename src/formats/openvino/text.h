#pragma once

// The values that the XML spells out. Text that spells none is an `invalid_model`.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tercel/model.h"

namespace tercel::openvino {

std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);

/// What stands between the commas.
std::vector<std::string_view> items_of(std::string_view list);

/// `T` is int64_t or double. "true" and "false" are 1 and 0.
template <class T>
T parse_number(std::string_view text);
template <class T>
std::vector<T> parse_numbers(std::string_view list);

/// Such as "3", "?", or the bounds "1..8", which are not kept.
Dimension parse_dimension(std::string_view text);
/// None for "...", which leaves the number of axes open.
std::optional<std::vector<Dimension>> parse_shape(std::string_view list);

/// From an element type such as "f32", or a port's precision such as "FP32".
std::optional<DType> find_dtype(std::string_view name);
/// Throws `unsupported` if Tercel has no such type.
DType parse_dtype(std::string_view name);

}  // namespace tercel::openvino
