#pragma once

#include <memory>

#include "backends/gpu/backend.h"

namespace tercel::forking {

/// Runs each fused group on `device` or on the CPU, as the table says, and measures those that it
/// lacks. A group leaves the side where its operands lie only if the other is faster with the
/// copies there and back, so no detour can cost more than it saves.
///
/// `inputs_on_device` says where a plan's inputs are expected. They may lie anywhere.
std::shared_ptr<const Backend> make_backend(gpu::Device& device, const gpu::GpuOptions& options,
                                            bool inputs_on_device);

}  // namespace tercel::forking
