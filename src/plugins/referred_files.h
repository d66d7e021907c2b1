#pragma once

#include <string_view>

#include "formats/origin.h"

namespace tercel::plugins {

/// Opens each file that the model refers to and the origin lacks, under the importers' rules for
/// where such files may lie. It needs to know no operator. An engine that gets the result has no
/// reason to look for a file itself.
ModelOrigin with_referred_files(ModelOrigin origin);

/// Of a TensorFlow file, which is otherwise a GraphDef.
inline bool is_saved_model(std::string_view bytes) { return bytes.starts_with('\x08'); }

}  // namespace tercel::plugins
