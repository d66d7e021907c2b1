#include "backends/cuda/devices.h"

#include "core/fail.h"

namespace tercel::cuda {

bool is_built_in() { return false; }

std::vector<gpu::Candidate> find_devices() {
  fail(ErrorCode::no_device, "this build has no CUDA support");
}

}  // namespace tercel::cuda
