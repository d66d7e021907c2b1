#pragma once

#include "formats/tensorflow/graph.h"

namespace tercel::tensorflow {

/// Puts one operation in place of the several that TensorFlow's Python code writes for it, where
/// the graph that those would build no longer shows what was meant.
void replace_idioms(Function& function, const Source& source);

}  // namespace tercel::tensorflow
