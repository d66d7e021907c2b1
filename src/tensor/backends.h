#pragma once

// Which backends compute users' tensors.

#include <memory>
#include <unordered_map>

#include "backends/backend.h"
#include "tensor/devices.h"
#include "tercel/modes.h"

namespace tercel {

/// Where the nodes of a graph are computed.
struct Placing {
  bool involves_gpu = false;  ///< If not, the rest is left empty.
  /// Views that cost nothing are left out.
  std::unordered_map<Fingerprint, DeviceNumber> devices;
  DeviceNumber of_outputs = 0;
};

/// In a graph that is to be planned, the value of `x` on its way to a device. It keeps the same
/// work on two devices from being merged into one.
Tensor mark_move(const Tensor& x, DeviceNumber device);

std::shared_ptr<const Plan> compile_tensors(const Graph& graph, const Placing& placing,
                                            const Modes& modes);

/// Equal for modes under which a graph gets the same plan.
uint64_t planning_key(const Modes& modes);

}  // namespace tercel
