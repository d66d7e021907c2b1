#include "backends/cuda/compiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.h"

namespace tercel::cuda {
namespace {

/// The newest that it knows and whose code runs on `architecture`, or 0.
int nearest_target(const NvrtcApi& nvrtc, int architecture) {
  int count = 0;
  nvrtc.architecture_count(&count);
  std::vector<int> known(count);
  nvrtc.architectures(known.data());
  int nearest = 0;
  for (const int target : known) {
    if (target <= architecture) nearest = std::max(nearest, target);
  }
  return nearest;
}

NvrtcApi nvrtc_for(int architecture, std::span<const int> majors) {
  std::vector<std::string> failures;
  for (const int major : majors) {
    try {
      NvrtcApi nvrtc = NvrtcApi::load(major);
      if (nearest_target(nvrtc, architecture) > 0) return nvrtc;
      failures.push_back(fmt::format("NVRTC {} cannot compile for sm_{}", major, architecture));
    } catch (const Error& error) {
      failures.emplace_back(error.what());
    }
  }
  fail(ErrorCode::no_device, "{}", fmt::join(failures, "; "));
}

std::string fetch(nvrtcProgram program, const NvrtcApi::Call<nvrtcProgram, size_t*>& get_size,
                  const NvrtcApi::Call<nvrtcProgram, char*>& get) {
  size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  get(program, bytes.data());
  return bytes;
}

}  // namespace

// By default divisions and square roots are rounded correctly, and denormals are kept.
Compiler::Compiler(int architecture, std::span<const int> majors)
    : nvrtc_(nvrtc_for(architecture, majors)),
      makes_cubins_(nearest_target(nvrtc_, architecture) == architecture),
      options_{fmt::format("--gpu-architecture={}_{}", makes_cubins_ ? "sm" : "compute",
                           nearest_target(nvrtc_, architecture)),
               "--fmad=false", "--std=c++17", "--device-as-default-execution-space",
               "--disable-warnings"} {}

std::string Compiler::identity() const {
  int major = 0;
  int minor = 0;
  nvrtc_.version(&major, &minor);
  return fmt::format("NVRTC {}.{} {}", major, minor, fmt::join(options_, " "));
}

std::string Compiler::compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  nvrtc_.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const auto owner = own(&program, nvrtc_.destroy);
  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), &std::string::c_str);
  const nvrtcResult status = nvrtc_.compile.attempt(program, std::ssize(options), options.data());
  if (status == NVRTC_ERROR_OUT_OF_MEMORY) fail_with(status, "nvrtcCompileProgram");
  if (status != NVRTC_SUCCESS) {
    fail(status == NVRTC_ERROR_COMPILATION ? ErrorCode::unsupported : ErrorCode::no_device,
         "NVRTC cannot compile a kernel: {}", fetch(program, nvrtc_.log_size, nvrtc_.log).c_str());
  }
  return makes_cubins_ ? fetch(program, nvrtc_.cubin_size, nvrtc_.cubin)
                       : fetch(program, nvrtc_.ptx_size, nvrtc_.ptx);
}

}  // namespace tercel::cuda
