#pragma once

#include <span>

#include "formats/origin.h"
#include "program/program.h"

namespace tercel {

/// Opens a model's files, or the one model in a folder, and finds their format.
ModelOrigin open_model(std::span<const ModelPart> parts, const LoadOptions& options);

/// Adds to the origin the files that the model turns out to refer to.
Program import_model(ModelOrigin& origin);

}  // namespace tercel
