#pragma once

// A program, as people read it.

#include <span>
#include <string>

#include "program/program.h"

namespace tercel {

ModelSummary summarize(const Program& program);

/// One box for each step, with its weights written inside it.
std::string to_dot(const Program& program);

/// Such as `"x" (float32[batch, 3]), "mask" (bool[batch])`.
std::string list_label(std::span<const ValueInfo> values);

}  // namespace tercel
