#include "backends/cuda/devices.h"

#include "backends/cuda/driver.h"
#include "core/fail.h"

namespace tercel::cuda {

#ifdef TERCEL_WITHOUT_CUDA

bool is_built_in() { return false; }

std::vector<gpu::Candidate> find_devices() {
  fail(ErrorCode::no_device, "this build has no CUDA support; configure it with -DTERCEL_CUDA=ON");
}

#else

bool is_built_in() { return true; }

std::vector<gpu::Candidate> find_devices() {
  int count = 0;
  if (const CUresult status = api().init.attempt(0); status == CUDA_SUCCESS) {
    api().device_count(&count);
  } else if (status != CUDA_ERROR_NO_DEVICE) {
    fail_with(status, "cuInit in NVIDIA's driver, libcuda.so.1,");
  }
  if (count == 0) fail(ErrorCode::no_device, "NVIDIA's driver, libcuda.so.1, finds no GPU");

  int version = 0;
  api().driver_version(&version);
  if (version < 12000) {
    fail(ErrorCode::no_device,
         "NVIDIA's driver is for CUDA {}.{}, and Tercel needs one for CUDA 12 (525 or later)",
         version / 1000, version % 1000 / 10);
  }
  const std::vector majors = version < 13000 ? std::vector{12} : std::vector{13, 12};

  std::vector<gpu::Candidate> found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    api().get_device(&device, ordinal);
    found.push_back({.name = fmt::format("cuda:{}", ordinal),
                     .description = describe(device),
                     .start = [device, majors] { return start_driver(device, majors); }});
  }
  return found;
}

#endif

}  // namespace tercel::cuda
