#pragma once

#include "formats/tensorflow/interface.h"
#include "program/program.h"

namespace tercel::tensorflow {

/// The program that computes the interface's outputs, with calls expanded and variables as weights.
Program lower(Library& library, const Interface& interface, Source& source,
              const LoadOptions& options, std::string format);

}  // namespace tercel::tensorflow
