#pragma once

// The driver API, from cuda.h.

#include <cstddef>
#include <cstdint>

#include "backends/cuda/api/function.h"
#include "backends/cuda/api/search.h"

namespace tercel::cuda {

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size)
enum CUresult : int {
  CUDA_SUCCESS = 0,
  CUDA_ERROR_OUT_OF_MEMORY = 2,
  CUDA_ERROR_NO_DEVICE = 100,
};

enum CUdevice_attribute : int {
  CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK = 8,
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
};

enum CUstreamCaptureMode : int { CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1 };

inline constexpr unsigned CU_STREAM_NON_BLOCKING = 1;
inline constexpr unsigned CU_EVENT_DISABLE_TIMING = 2;

using CUdevice = int;
using CUdeviceptr = uint64_t;
using CUcontext = struct CUctx_st*;
using CUstream = struct CUstream_st*;
using CUevent = struct CUevent_st*;
using CUmodule = struct CUmod_st*;
using CUfunction = struct CUfunc_st*;
using CUgraph = struct CUgraph_st*;
using CUgraphExec = struct CUgraphExec_st*;
// NOLINTEND(readability-identifier-naming, performance-enum-size)

[[noreturn]] void fail_with(CUresult status, const char* function);

struct CudaApi {
  template <class... Parameters>
  using Call = Function<CUresult, Parameters...>;

  gpu::Library library{{locate("libcuda.so.1"), "libcuda.so.1"}, "it comes with NVIDIA's driver"};

  Call<int*> driver_version{library, "cuDriverGetVersion"};
  Call<unsigned> init{library, "cuInit"};
  Call<CUresult, const char**> error_name{library, "cuGetErrorName"};
  Call<CUresult, const char**> error_string{library, "cuGetErrorString"};

  Call<int*> device_count{library, "cuDeviceGetCount"};
  Call<CUdevice*, int> get_device{library, "cuDeviceGet"};
  Call<char*, int, CUdevice> device_name{library, "cuDeviceGetName"};
  Call<int*, CUdevice_attribute, CUdevice> device_attribute{library, "cuDeviceGetAttribute"};
  Call<size_t*, CUdevice> device_memory{library, "cuDeviceTotalMem_v2"};

  Call<CUcontext*, CUdevice> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Call<CUcontext> push_context{library, "cuCtxPushCurrent_v2"};
  Call<CUcontext*> pop_context{library, "cuCtxPopCurrent_v2"};

  Call<CUdeviceptr*, size_t> allocate{library, "cuMemAlloc_v2"};
  Call<CUdeviceptr> free{library, "cuMemFree_v2"};
  Call<void**, size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  Call<void*> free_pinned{library, "cuMemFreeHost"};
  Call<CUdeviceptr, const void*, size_t, CUstream> upload{library, "cuMemcpyHtoDAsync_v2"};
  Call<void*, CUdeviceptr, size_t, CUstream> download{library, "cuMemcpyDtoHAsync_v2"};
  Call<CUdeviceptr, CUdeviceptr, size_t, CUstream> copy{library, "cuMemcpyDtoDAsync_v2"};

  Call<CUstream*, unsigned> create_stream{library, "cuStreamCreate"};
  Call<CUstream> destroy_stream{library, "cuStreamDestroy_v2"};
  Call<CUstream> await_stream{library, "cuStreamSynchronize"};
  Call<CUevent*, unsigned> create_event{library, "cuEventCreate"};
  Call<CUevent> destroy_event{library, "cuEventDestroy_v2"};
  Call<CUevent, CUstream> record_event{library, "cuEventRecord"};
  Call<CUevent> await_event{library, "cuEventSynchronize"};

  Call<CUmodule*, const void*> load_module{library, "cuModuleLoadData"};
  Call<CUmodule> unload_module{library, "cuModuleUnload"};
  Call<CUfunction*, CUmodule, const char*> get_function{library, "cuModuleGetFunction"};
  /// The grid's three extents, the block's three, and the bytes of dynamic shared memory.
  Call<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
       void**, void**>
      launch{library, "cuLaunchKernel"};

  Call<CUstream, CUstreamCaptureMode> begin_capture{library, "cuStreamBeginCapture_v2"};
  Call<CUstream, CUgraph*> end_capture{library, "cuStreamEndCapture"};
  Call<CUgraph> destroy_graph{library, "cuGraphDestroy"};
  Call<CUgraphExec*, CUgraph, uint64_t> instantiate{library, "cuGraphInstantiateWithFlags"};
  Call<CUgraphExec, CUstream> launch_graph{library, "cuGraphLaunch"};
  Call<CUgraphExec> destroy_executable{library, "cuGraphExecDestroy"};
};

/// Throws `no_device` if the driver is missing.
const CudaApi& api();

}  // namespace tercel::cuda
