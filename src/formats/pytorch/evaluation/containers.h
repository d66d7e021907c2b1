#pragma once

#include <optional>

#include "formats/pytorch/evaluation/machine.h"

namespace tercel::pytorch {

/// The methods of the tuple, list or dict that is the first argument. None if it is no container,
/// or if the call is one for the table's rows.
std::optional<Object> call_on_container(Machine& machine, std::string_view name,
                                        const Objects& arguments);

}  // namespace tercel::pytorch
