// cuBLASLt: D = epilogue(alpha op(A) op(B) + beta C + bias), on column-major matrices.

#include "backends/cuda/api/cublaslt.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "cuda/mock/mock.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
namespace tercel::cuda {

struct cublasLtContext {};

struct cublasLtMatrixLayoutOpaque_t {
  mock::Elements::Type type;
  int64_t rows, columns, leading;
  int32_t batch = 1;
  int64_t batch_stride = 0;
};

struct cublasLtMatmulDescOpaque_t {
  bool allows_tf32;
  int32_t turns_a = CUBLAS_OP_N, turns_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct cublasLtMatmulPreferenceOpaque_t {
  uint64_t workspace = 0, implementations = ~uint64_t{0};
  uint32_t alignments[4] = {256, 256, 256, 256};
};

}  // namespace tercel::cuda

namespace tercel::mock {
namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;
using Operation = cublasLtMatmulDescOpaque_t;
using Preference = cublasLtMatmulPreferenceOpaque_t;

/// What the mock keeps in an algorithm. It relies on all the alignment that it was promised.
struct Algorithm {
  bool is_out_of_place, cuts_to_tf32;
  uint32_t alignments[4];
  int64_t bias_alignment;
};

template <class T>
cublasStatus_t take(T& field, const void* value, size_t size) {
  expect(size == sizeof(T), "an attribute has the size of its documented type");
  std::memcpy(static_cast<void*>(&field), value, size);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t create(T** result, const T& object) {
  *result = new T(object);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t destroy(T* object) {
  delete object;
  return CUBLAS_STATUS_SUCCESS;
}

struct Matrix {
  Matrix(const Layout& given, const void* data, int64_t alignment, int32_t turn = CUBLAS_OP_N)
      : layout(given), elements{given.type, data}, is_turned(turn == CUBLAS_OP_T) {
    expect_on_device(data,
                     (index(layout.batch - 1, rows() - 1, columns() - 1) + 1) * elements.size(),
                     alignment);
    expect(layout.batch_stride * elements.size() % alignment == 0, "each matrix must be aligned");
  }

  int64_t rows() const { return is_turned ? layout.columns : layout.rows; }
  int64_t columns() const { return is_turned ? layout.rows : layout.columns; }
  int64_t index(int64_t batch, int64_t row, int64_t column) const {
    if (is_turned) std::swap(row, column);
    return batch * layout.batch_stride + column * layout.leading + row;
  }

  Layout layout;
  Elements elements;
  bool is_turned;
};

double gelu(double x) {
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  expect_no_capture();
  return create(handle, {});
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(Layout** layout, cudaDataType type, int64_t rows,
                                          int64_t columns, int64_t leading) {
  expect(leading >= rows, "the leading dimension is at least the number of rows");
  using enum Elements::Type;
  return create(layout, {type == CUDA_R_32F   ? f32
                         : type == CUDA_R_16F ? f16
                                              : bf16,
                         rows, columns, leading});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(Layout* layout) { return destroy(layout); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(Layout* layout, int name, const void* value,
                                                size_t size) {
  return name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? take(layout->batch, value, size)
                                                    : take(layout->batch_stride, value, size);
}

cublasStatus_t cublasLtMatmulDescCreate(Operation** operation, int compute, cudaDataType scale) {
  expect(scale == CUDA_R_32F, "sums in f32 take their scales in f32");
  return create(operation, {compute == CUBLAS_COMPUTE_32F_FAST_TF32});
}
cublasStatus_t cublasLtMatmulDescDestroy(Operation* operation) { return destroy(operation); }
cublasStatus_t cublasLtMatmulDescSetAttribute(Operation* operation, int name, const void* value,
                                              size_t size) {
  switch (name) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return take(operation->turns_a, value, size);
    case CUBLASLT_MATMUL_DESC_TRANSB: return take(operation->turns_b, value, size);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return take(operation->epilogue, value, size);
    default: return take(operation->bias, value, size);
  }
}

cublasStatus_t cublasLtMatmulPreferenceCreate(Preference** made) { return create(made, {}); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(Preference* wishes) { return destroy(wishes); }
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(Preference* wishes, int name, const void* value,
                                                    size_t size) {
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return take(wishes->workspace, value, size);
  if (name == CUBLASLT_MATMUL_PREF_IMPL_MASK) return take(wishes->implementations, value, size);
  return take(wishes->alignments[name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value, size);
}

// The first that it offers needs C and D to be the same.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, Operation* operation, Layout*,
                                              Layout*, Layout*, Layout*, Preference* wishes,
                                              int room, cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
  expect_context();
  if (!tercel_mock_controls.has_algorithms) return CUBLAS_STATUS_NOT_SUPPORTED;
  *count = wishes->workspace >= workspace_bytes ? std::min(room, 2) : 0;
  for (int i = 0; i < *count; ++i) {
    Algorithm algorithm{i == 1,
                        operation->allows_tf32,
                        {},
                        std::gcd(reinterpret_cast<intptr_t>(operation->bias), 256)};
    algorithm.cuts_to_tf32 &=
        (wishes->implementations & CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32) != 0;
    std::memcpy(algorithm.alignments, wishes->alignments, sizeof algorithm.alignments);
    results[i] = {.workspaceSize = workspace_bytes, .state = CUBLAS_STATUS_SUCCESS};
    std::memcpy(&results[i].algo, &algorithm, sizeof algorithm);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const Algorithm* algorithm, int /*name*/,
                                                 int32_t* value, size_t size, size_t* written) {
  expect(size == sizeof *value, "an attribute has the size of its documented type");
  *value = algorithm->is_out_of_place ? 1 : 0;
  *written = size;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, const Operation* operation, const float* alpha,
                              const void* a_data, Layout* a_layout, const void* b_data,
                              Layout* b_layout, const float* beta, const void* c_data,
                              Layout* c_layout, void* d_data, Layout* d_layout,
                              const Algorithm* algorithm, void* workspace, size_t workspace_size,
                              CUstream stream) {
  const Matrix a(*a_layout, a_data, algorithm->alignments[0], operation->turns_a);
  const Matrix b(*b_layout, b_data, algorithm->alignments[1], operation->turns_b);
  const Matrix c(*c_layout, c_data, algorithm->alignments[2]);
  const Matrix d(*d_layout, d_data, algorithm->alignments[3]);
  expect(a.columns() == b.rows() && a.rows() == d.rows() && b.columns() == d.columns() &&
             c.rows() == d.rows() && c.columns() == d.columns(),
         "the shapes must agree");
  for (const Matrix* x : {&a, &b, &c}) expect(x->layout.batch == d.layout.batch, "one batch count");
  expect(a.layout.type == b.layout.type && c.layout.type == d.layout.type &&
             (!operation->allows_tf32 || a.layout.type == Elements::Type::f32),
         "the types must be in the table of cublasLtMatmul");
  expect(c_data == d_data || algorithm->is_out_of_place, "this algorithm needs C to be D");
  expect(workspace_size >= workspace_bytes, "the workspace must be as large as was asked");
  const Elements bias{d.layout.type, operation->bias};
  const bool has_bias = (operation->epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
  if (has_bias) expect_on_device(bias.data, d.rows() * bias.size(), algorithm->bias_alignment);

  const auto work = [=, alpha = *alpha, beta = *beta, cuts = algorithm->cuts_to_tf32,
                     has_gelu = (operation->epilogue & CUBLASLT_EPILOGUE_GELU) != 0,
                     scribble = scribble_on(workspace)] {
    scribble();
    for (int64_t i = 0; i < d.layout.batch * d.rows() * d.columns(); ++i) {
      const int64_t row = i % d.rows();
      const int64_t column = i / d.rows() % d.columns();
      const int64_t batch = i / d.rows() / d.columns();
      double sum = 0;
      for (int64_t k = 0; k < a.columns() && alpha != 0; ++k) {
        sum += a.elements.get(a.index(batch, row, k), cuts) *
               b.elements.get(b.index(batch, k, column), cuts);
      }
      sum *= alpha;
      if (beta != 0) sum += beta * c.elements.get(c.index(batch, row, column));
      if (has_bias) sum += bias.get(row);
      d.elements.set(d.index(batch, row, column), has_gelu ? gelu(sum) : sum);
    }
  };
  return enqueue(stream, work) ? CUBLAS_STATUS_SUCCESS : static_cast<cublasStatus_t>(13);
}

}  // extern "C"
}  // namespace tercel::mock
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
