#pragma once

#include "formats/openvino/layers.h"
#include "formats/source.h"

namespace tercel::openvino {

/// The layers of `net`, all of whose operators are known, and those of the bodies inside them.
Program read_graphs(Element net, std::string format, Source& source, const LoadOptions& options);

}  // namespace tercel::openvino
