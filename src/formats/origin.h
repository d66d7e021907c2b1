#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/file.h"
#include "tercel/model.h"

namespace tercel {

/// What a model was loaded from, for another engine or another process to load it again.
struct ModelOrigin {
  struct Part {
    /// As in `ModelFile`.
    std::string location;
    std::shared_ptr<const File> file;
  };

  /// The file with the graph, then those that were given with it, then those that it refers to.
  /// Empty for a model made by hand.
  std::vector<Part> parts;
  /// With the encoding and the name filled in.
  LoadOptions options;
};

}  // namespace tercel
