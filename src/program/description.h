#pragma once

// A program, as people read it.

#include <string>

#include "program/program.h"

namespace tercel {

ModelSummary summarize(const Program& program);

/// One box for each step, with its weights written inside it.
std::string to_dot(const Program& program);

/// Such as "float32[batch, 3]".
std::string type_label(const ValueInfo& info);

}  // namespace tercel
