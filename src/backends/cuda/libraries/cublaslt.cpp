#include "backends/cuda/libraries/cublaslt.h"

#include <array>
#include <bit>

namespace tercel::cuda {
namespace {

constexpr uint64_t most_workspace_bytes = 32 << 20;  // what NVIDIA recommends for Hopper

template <class Object, class Name, class Value>
void set(const CublasLtApi::Call<Object*, Name, const void*, size_t>& setter, Object* object,
         Name name, const Value& value) {
  setter(object, name, static_cast<const void*>(&value), sizeof(Value));
}

auto layout_of(const CublasLtApi& api, const Matrix& matrix, int32_t batch) {
  const cudaDataType type = matrix.dtype == DType::f32   ? CUDA_R_32F
                            : matrix.dtype == DType::f16 ? CUDA_R_16F
                                                         : CUDA_R_16BF;
  cublasLtMatrixLayout_t layout = nullptr;
  api.create_layout(&layout, type, matrix.rows, matrix.columns, matrix.column_stride);
  auto owned = own(layout, api.destroy_layout);
  if (batch > 1) {
    set(api.set_layout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
    set(api.set_layout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return owned;
}

auto operation_of(const CublasLtApi& api, const Product& product, const void* bias) {
  cublasLtMatmulDesc_t operation = nullptr;
  api.create_operation(&operation,
                       product.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
                       CUDA_R_32F);
  auto owned = own(operation, api.destroy_operation);
  const auto turn = [](const Matrix& x) { return x.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  set(api.set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSA, turn(product.a));
  set(api.set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSB, turn(product.b));
  const auto plain = product.has_gelu ? CUBLASLT_EPILOGUE_GELU : CUBLASLT_EPILOGUE_DEFAULT;
  const auto biased = product.has_gelu ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  set(api.set_operation, operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
      product.has_bias ? biased : plain);
  if (product.has_bias) set(api.set_operation, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return owned;
}

// The address of the bias is part of it, so it is made for each call. A replay makes none.
struct Description {
  Description(const CublasLtApi& api, const Product& product, const void* bias)
      : operation(operation_of(api, product, bias)),
        a(layout_of(api, product.a, product.batch)),
        b(layout_of(api, product.b, product.batch)),
        c(layout_of(api, product.c.value_or(product.d), product.batch)),
        d(layout_of(api, product.d, product.batch)) {}

  Owned<cublasStatus_t, cublasLtMatmulDescOpaque_t> operation;
  Owned<cublasStatus_t, cublasLtMatrixLayoutOpaque_t> a, b, c, d;
};

auto preference_of(const CublasLtApi& api, const Product& product) {
  cublasLtMatmulPreference_t preference = nullptr;
  api.create_preference(&preference);
  auto owned = own(preference, api.destroy_preference);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    set(api.set_preference, preference, name, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, most_workspace_bytes);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product.a.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product.b.alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product.c.value_or(product.d).alignment);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product.d.alignment);
  // The compute type says as much. This is in case the environment overrides it.
  if (product.a.dtype == DType::f32 && !product.allows_tf32) {
    prefer(CUBLASLT_MATMUL_PREF_IMPL_MASK,
           ~(CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16F | CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16BF |
             CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32));
  }
  return owned;
}

}  // namespace

CublasLt::CublasLt(const Context& context, int major)
    : context_(context), api_(CublasLtApi::load(major)) {
  const Current current(context_);
  cublasLtHandle_t handle = nullptr;
  api_.create(&handle);
  handle_ = context_.own(handle, api_.destroy);
}

bool CublasLt::writes_out_of_place(const Algorithm& algorithm) const {
  int32_t can = 0;
  size_t written = 0;
  return api_.capability.succeeds(&algorithm.algo, CUBLASLT_ALGO_CAP_OUT_OF_PLACE_RESULT_SUPPORT,
                                  &can, sizeof can, &written) &&
         can != 0;
}

std::optional<CublasLt::Algorithm> CublasLt::choose(const Product& product) const {
  const Current current(context_);
  // The heuristic looks at the address of the bias only for its alignment.
  const Description description(api_, product, std::bit_cast<const void*>(CUdeviceptr{16}));
  const auto& [operation, a, b, c, d] = description;
  std::array<Algorithm, 4> found{};
  int count = 0;
  if (!api_.heuristic.succeeds(handle_.get(), operation.get(), a.get(), b.get(), c.get(), d.get(),
                               preference_of(api_, product).get(), found.size(), found.data(),
                               &count)) {
    return std::nullopt;
  }
  for (const Algorithm& algorithm : std::span(found).first(count)) {
    if (algorithm.state != CUBLAS_STATUS_SUCCESS) continue;
    if (!product.c || writes_out_of_place(algorithm)) return algorithm;
  }
  return std::nullopt;
}

// With a beta of 0, C is not read, so what D held before does not matter.
void CublasLt::enqueue(const Product& product, const Algorithm& algorithm, const Pointers& pointers,
                       CUstream stream) const {
  const Current current(context_);
  const Description description(api_, product, pointers.bias);
  const auto& [operation, a, b, c, d] = description;
  const float beta = product.c ? 1 : 0;
  api_.matmul(handle_.get(), operation.get(), &product.scale, pointers.a, a.get(), pointers.b,
              b.get(), &beta, product.c ? pointers.c : pointers.d, c.get(), pointers.d, d.get(),
              &algorithm.algo, pointers.workspace, algorithm.workspaceSize, stream);
}

}  // namespace tercel::cuda
