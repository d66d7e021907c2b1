#pragma once

// Which device a tensor is on. An operation is on the GPU of its operands, if any of them has one,
// and a tensor's elements lie on its device.

#include <string_view>

#include "backends/places.h"
#include "graph/node.h"

namespace tercel {

/// As in `Life::device`: 0 for the CPU, and GPUs in the order in which tensors first used them.
using DeviceNumber = uint8_t;

DeviceNumber number_of(gpu::Device* device);
/// Starts the device.
DeviceNumber number_named(std::string_view name);
gpu::Device* gpu_numbered(DeviceNumber number);
std::string_view name_of_device(DeviceNumber number);

/// Gives a new node the device of its operands. Throws if they are on two GPUs.
void inherit_device(const Tensor& x);

/// A tracked node with the value of `x` on that device, through which gradients flow. It is `x`
/// itself if that is there.
Tensor moved_to(DeviceNumber device, const Tensor& x);

/// Whether `x` is such a node.
inline bool is_move(const Tensor& x) {
  return is<kind::Reshape>(x) && life_of(x).device != life_of(input_of(x)).device;
}

}  // namespace tercel
