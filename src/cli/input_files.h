#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/picture_input.h"
#include "tercel/model.h"

namespace tercel::cli {

/// The model's input of this name, which may be an optional one. Throws if there is none.
const ValueInfo& input_named(const Model& model, std::string_view name);

/// The input that `argument`, which names none, is meant for. Throws unless the model has just one.
const ValueInfo& only_input(const Model& model, std::string_view argument);

/// Reads the arguments of `-i`, each NAME=FILE or FILE. A file's kind is told from its contents.
/// Several files for a sequence follow one another in it.
NamedValues read_inputs(const Model& model, std::span<const std::string> arguments,
                        const PictureFlags& picture_flags);

}  // namespace tercel::cli
