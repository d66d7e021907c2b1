#pragma once

// From cublasLt.h. An attribute's comment gives the type of its value.

#include "backends/cuda/api/cuda.h"

namespace tercel::cuda {

// NOLINTBEGIN(readability-identifier-naming, performance-enum-size)
enum cublasStatus_t : int {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
};

enum cudaDataType : int { CUDA_R_32F = 0, CUDA_R_16F = 2, CUDA_R_16BF = 14 };
enum cublasComputeType_t : int { CUBLAS_COMPUTE_32F = 68, CUBLAS_COMPUTE_32F_FAST_TF32 = 77 };
enum cublasOperation_t : int { CUBLAS_OP_N = 0, CUBLAS_OP_T = 1 };

enum cublasLtEpilogue_t : int {
  CUBLASLT_EPILOGUE_DEFAULT = 1,
  CUBLASLT_EPILOGUE_BIAS = 4,
  CUBLASLT_EPILOGUE_GELU = 32,
  CUBLASLT_EPILOGUE_GELU_BIAS = 36,
};

enum cublasLtMatrixLayoutAttribute_t : int {
  CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,           // int32_t
  CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,  // int64_t
};

enum cublasLtMatmulDescAttributes_t : int {
  CUBLASLT_MATMUL_DESC_TRANSA = 3,        // int32_t
  CUBLASLT_MATMUL_DESC_TRANSB = 4,        // int32_t
  CUBLASLT_MATMUL_DESC_EPILOGUE = 7,      // uint32_t
  CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,  // const void *
};

enum cublasLtMatmulPreferenceAttributes_t : int {
  CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,    // uint64_t
  CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5,  // uint32_t
  CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES = 6,  // uint32_t
  CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES = 7,  // uint32_t
  CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES = 8,  // uint32_t
  CUBLASLT_MATMUL_PREF_IMPL_MASK = 12,             // uint64_t
};

enum cublasLtMatmulAlgoCapAttributes_t : int {
  CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT = 4,  // int32_t
};

inline constexpr uint64_t CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16F = 0x10000;
inline constexpr uint64_t CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16BF = 0x20000;
inline constexpr uint64_t CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32 = 0x40000;

struct cublasLtMatmulAlgo_t {
  uint64_t data[8];
};

struct cublasLtMatmulHeuristicResult_t {
  cublasLtMatmulAlgo_t algo;
  size_t workspaceSize;
  cublasStatus_t state;
  float wavesCount;
  int reserved[4];
};

using cublasLtHandle_t = struct cublasLtContext*;
using cublasLtMatrixLayout_t = struct cublasLtMatrixLayoutOpaque_t*;
using cublasLtMatmulDesc_t = struct cublasLtMatmulDescOpaque_t*;
using cublasLtMatmulPreference_t = struct cublasLtMatmulPreferenceOpaque_t*;
// NOLINTEND(readability-identifier-naming, performance-enum-size)

[[noreturn]] void fail_with(cublasStatus_t status, const char* function);

struct CublasLtApi {
  template <class... Parameters>
  using Call = Function<cublasStatus_t, Parameters...>;
  using Handle = cublasLtHandle_t;
  using Layout = cublasLtMatrixLayout_t;
  using Operation = cublasLtMatmulDesc_t;
  using Preference = cublasLtMatmulPreference_t;

  /// That of CUDA 12 or 13. Throws `no_device` if it is missing.
  static CublasLtApi load(int major);

  gpu::Library library;

  Call<Handle*> create{library, "cublasLtCreate"};
  Call<Handle> destroy{library, "cublasLtDestroy"};

  Call<Layout*, cudaDataType, uint64_t, uint64_t, int64_t> create_layout{
      library, "cublasLtMatrixLayoutCreate"};
  Call<Layout, cublasLtMatrixLayoutAttribute_t, const void*, size_t> set_layout{
      library, "cublasLtMatrixLayoutSetAttribute"};
  Call<Layout> destroy_layout{library, "cublasLtMatrixLayoutDestroy"};

  Call<Operation*, cublasComputeType_t, cudaDataType> create_operation{library,
                                                                       "cublasLtMatmulDescCreate"};
  Call<Operation, cublasLtMatmulDescAttributes_t, const void*, size_t> set_operation{
      library, "cublasLtMatmulDescSetAttribute"};
  Call<Operation> destroy_operation{library, "cublasLtMatmulDescDestroy"};

  Call<Preference*> create_preference{library, "cublasLtMatmulPreferenceCreate"};
  Call<Preference, cublasLtMatmulPreferenceAttributes_t, const void*, size_t> set_preference{
      library, "cublasLtMatmulPreferenceSetAttribute"};
  Call<Preference> destroy_preference{library, "cublasLtMatmulPreferenceDestroy"};

  Call<Handle, Operation, Layout, Layout, Layout, Layout, Preference, int,
       cublasLtMatmulHeuristicResult_t*, int*>
      heuristic{library, "cublasLtMatmulAlgoGetHeuristic"};
  Call<const cublasLtMatmulAlgo_t*, cublasLtMatmulAlgoCapAttributes_t, void*, size_t, size_t*>
      capability{library, "cublasLtMatmulAlgoCapGetAttribute"};
  /// Alpha, A, B, beta, C and D, with each matrix before its layout. Then the workspace.
  Call<Handle, Operation, const void*, const void*, Layout, const void*, Layout, const void*,
       const void*, Layout, void*, Layout, const cublasLtMatmulAlgo_t*, void*, size_t, CUstream>
      matmul{library, "cublasLtMatmul"};
};

}  // namespace tercel::cuda
