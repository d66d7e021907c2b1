#pragma once

#include <optional>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// What TorchScript offers beside operators on tensors: its lists, dicts and strings, and questions
/// about the runtime. None if the name, with such arguments, is not among them.
std::optional<Object> call_builtin(Machine& machine, std::string_view name,
                                   const Objects& arguments);

}  // namespace tercel::pytorch
