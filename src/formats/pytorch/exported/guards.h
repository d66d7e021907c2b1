#pragma once

#include <map>
#include <string>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// Makes runs check what an export assumed of its inputs, such as `(L['x'].size()[0] % 2) == 0`.
/// Throws on a guard that it cannot read, since the graph may be wrong where that fails.
void add_guard(Machine& machine, std::string_view guard,
               const std::map<std::string, Object>& inputs);

}  // namespace tercel::pytorch
