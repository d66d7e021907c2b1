#pragma once

#include <string>

namespace tercel::cpu {

struct Routines;

/// One of `cpu_instruction_sets()`, or the best for no name. Throws `no_device` for any other.
const Routines& routines_named(const std::string& name);

}  // namespace tercel::cpu
