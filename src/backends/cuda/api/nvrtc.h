#pragma once

// From nvrtc.h.

#include <cstddef>

#include "backends/cuda/api/function.h"

namespace tercel::cuda {

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size, bugprone-reserved-identifier)
enum nvrtcResult : int {
  NVRTC_SUCCESS = 0,
  NVRTC_ERROR_OUT_OF_MEMORY = 1,
  NVRTC_ERROR_COMPILATION = 6,
};

using nvrtcProgram = struct _nvrtcProgram*;
// NOLINTEND(readability-identifier-naming, performance-enum-size, bugprone-reserved-identifier)

[[noreturn]] void fail_with(nvrtcResult status, const char* function);

struct NvrtcApi {
  template <class... Parameters>
  using Call = Function<nvrtcResult, Parameters...>;

  /// That of CUDA 12 or 13. Throws `no_device` if it is missing.
  static NvrtcApi load(int major);

  gpu::Library library;

  Call<int*, int*> version{library, "nvrtcVersion"};
  Call<int*> architecture_count{library, "nvrtcGetNumSupportedArchs"};
  Call<int*> architectures{library, "nvrtcGetSupportedArchs"};
  Call<nvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*> create{
      library, "nvrtcCreateProgram"};
  Call<nvrtcProgram*> destroy{library, "nvrtcDestroyProgram"};
  Call<nvrtcProgram, int, const char* const*> compile{library, "nvrtcCompileProgram"};
  Call<nvrtcProgram, size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Call<nvrtcProgram, char*> log{library, "nvrtcGetProgramLog"};
  Call<nvrtcProgram, size_t*> cubin_size{library, "nvrtcGetCUBINSize"};
  Call<nvrtcProgram, char*> cubin{library, "nvrtcGetCUBIN"};
  Call<nvrtcProgram, size_t*> ptx_size{library, "nvrtcGetPTXSize"};
  Call<nvrtcProgram, char*> ptx{library, "nvrtcGetPTX"};
};

}  // namespace tercel::cuda
