#pragma once

#include <map>
#include <string>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// Makes runs check what an export assumed of its inputs' sizes, such as
/// `(L['x'].size()[0] % 2) == 0`. A guard on anything but sizes is passed over.
void add_guard(Machine& machine, std::string_view guard,
               const std::map<std::string, Object>& inputs);

}  // namespace tercel::pytorch
