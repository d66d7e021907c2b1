#pragma once

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// Makes an output of each tensor and number in what a model returns. Those in dicts and named
/// tuples go by their keys, and the others by "output", "output_0" and so on.
void add_outputs(Machine& machine, const Object& result,
                 const std::function<void(Slot, ValueInfo&)>& declare = {});

/// Runs `evaluate`, and gives the program. Missing operators come before the errors that follow
/// from them.
Program evaluated(Machine& machine, std::string format, const std::function<void()>& evaluate);

}  // namespace tercel::pytorch
