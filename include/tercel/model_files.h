#pragma once

// A model as bytes, to carry to another process or machine.

#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel {

struct ModelFile {
  /// Where the model refers to it, such as "weights.bin". Empty for one that was given to `load`.
  std::string location;
  Array bytes;  ///< Of type u8.
};

/// All that a model was made from.
struct ModelFiles {
  std::vector<ModelFile> files;
  LoadOptions options;
  /// From `Model::with_weights`.
  NamedArrays replaced_weights;
};

/// Reads the files as they were when the model was loaded, although they may have been deleted or
/// renamed since. Throws if one was overwritten, or the model was made by hand.
ModelFiles files_of(const Model& model);

/// The same model again. It shares the bytes, which must not change, and opens no file.
Model load(const ModelFiles& files);

}  // namespace tercel
