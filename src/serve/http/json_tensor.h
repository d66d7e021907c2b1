#pragma once

#include "serve/http/json_reader.h"
#include "serve/tensors.h"

namespace tercel::serve::http {

/// Reads an input's "data". Its lists may follow the shape's leading axes, or just be flat.
Array read_elements(JsonReader& json, const InputHeader& input);

}  // namespace tercel::serve::http
