#pragma once

#include <string>
#include <string_view>

#include "tercel/array.h"

namespace tercel::serve::http {

/// Appends UTF-8 as a JSON string.
void append_string(std::string& out, std::string_view text);

void append_shape(std::string& out, const Shape& shape);

/// Appends a flat list, from which every element reads back exactly. Throws on a string that is not
/// UTF-8.
void append_elements(std::string& out, std::string_view output, const Array& array);

}  // namespace tercel::serve::http
