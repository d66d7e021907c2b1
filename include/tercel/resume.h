#pragma once

#include "tercel/model.h"

namespace tercel {

/// A session that goes on where another left off, perhaps in another process. The arguments are
/// that session's `model`, `options` and `state`, which is copied.
Session resume(const Model& model, const SessionOptions& options, const NamedArrays& state);

}  // namespace tercel
