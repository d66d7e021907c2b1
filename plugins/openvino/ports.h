#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "openvino/api.h"
#include "support/ports.h"

namespace tercel::plugin::ov {

/// A model's inputs or outputs. Each has one of its names, if it has any.
std::vector<Port> ports_of(Model* model, const PortFunctions& side);

/// Gives "input_0" and so on to those that have no name of their own.
void name_ports(std::vector<Port>& ports, std::string_view side);

/// For each of Tercel's ports, the position of the one among `own` that is the same.
std::vector<std::optional<size_t>> match_ports(std::span<const Port> wanted,
                                               std::span<const Port> own, Model* model,
                                               const PortFunctions& side,
                                               std::string_view encoding);

}  // namespace tercel::plugin::ov
