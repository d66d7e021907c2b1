// Loading the four libraries, and the errors that their statuses become.

#include <dlfcn.h>

#include <filesystem>

#include "backends/cuda/api/cublaslt.h"
#include "backends/cuda/api/cudnn.h"
#include "backends/cuda/api/nvrtc.h"
#include "core/fail.h"

namespace tercel::cuda {
namespace {

/// `wheel` is the name of CUDA 13's, to which that of CUDA 12 adds an ending.
gpu::Library open(std::string_view name, int major, std::string_view wheel) {
  return {{locate(fmt::format("lib{}.so.{}", name, major))},
          fmt::format("install the CUDA {} toolkit, or `pip install {}{}`", major, wheel,
                      major == 12 ? "-cu12" : "")};
}

[[noreturn]] void fail_in(const char* function, bool lacks_memory, std::string_view reason) {
  fail(lacks_memory ? ErrorCode::out_of_memory : ErrorCode::no_device, "{} failed: {}", function,
       reason);
}

std::string by_number(int status) { return fmt::format("status {}", status); }

}  // namespace

const CudaApi& api() {
  static const CudaApi* const loaded = new CudaApi;
  return *loaded;
}

// NVRTC opens its built-ins by their bare name, and CUDA 13's wheel has nothing to lead it there.
NvrtcApi NvrtcApi::load(int major) {
  NvrtcApi nvrtc{open("nvrtc", major, "nvidia-cuda-nvrtc")};
  int minor = 0;
  nvrtc.version(&major, &minor);
  if (Dl_info found; dladdr(reinterpret_cast<void*>(nvrtc.version.pointer()), &found) != 0) {
    std::filesystem::path beside = found.dli_fname;
    beside.replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
    dlopen(beside.c_str(), RTLD_LAZY);
  }
  return nvrtc;
}

CublasLtApi CublasLtApi::load(int major) { return {open("cublasLt", major, "nvidia-cublas")}; }

CudnnApi CudnnApi::load(int major) {
  CudnnApi cudnn{{{locate("libcudnn.so.9")}, "it is cuDNN 9"}};
  if (cudnn.cuda_version.attempt() / 1000 != static_cast<size_t>(major)) {
    fail(ErrorCode::no_device, "libcudnn.so.9 was not built for CUDA {}", major);
  }
  // Its engines open these by their bare names, long after it has started.
  CublasLtApi::load(major);
  NvrtcApi::load(major);
  return cudnn;
}

void fail_with(CUresult status, const char* function) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  const bool is_known =
      api().error_name.succeeds(status, &name) && api().error_string.succeeds(status, &meaning);
  fail_in(function, status == CUDA_ERROR_OUT_OF_MEMORY,
          is_known ? fmt::format("{} ({})", meaning, name) : by_number(status));
}

void fail_with(nvrtcResult status, const char* function) {
  fail_in(function, status == NVRTC_ERROR_OUT_OF_MEMORY, by_number(status));
}

void fail_with(cublasStatus_t status, const char* function) {
  fail_in(function, status == CUBLAS_STATUS_ALLOC_FAILED, by_number(status));
}

void fail_with(cudnnStatus_t status, const char* function) {
  fail_in(function,
          status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
              status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED,
          by_number(status));
}

}  // namespace tercel::cuda
