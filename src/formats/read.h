#pragma once

#include <span>

#include "program/program.h"

namespace tercel {

/// Finds the format of a model's files, or of the one model in a folder, and imports it.
Program read_program(std::span<const ModelPart> parts, const LoadOptions& options);

}  // namespace tercel
