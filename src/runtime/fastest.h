#pragma once

#include <vector>

#include "runtime/selection.h"

namespace tercel {

/// Times the runners on made-up inputs, in the shapes that the options give or else in small ones,
/// and keeps the quickest whose results agree with the reference. Throws if none does.
Selection keep_fastest(const Model& model, std::vector<std::unique_ptr<Runner>> runners,
                       const SessionOptions& options);

}  // namespace tercel
