#pragma once

#include <memory>
#include <optional>

#include "backends/cuda/api/cublaslt.h"
#include "backends/cuda/context.h"
#include "tercel/dtype.h"

namespace tercel::cuda {

/// A batch of matrices as cuBLASLt sees them, with each column contiguous.
struct Matrix {
  DType dtype = DType::f32;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t column_stride = 0;
  int64_t batch_stride = 0;
  bool is_transposed = false;  ///< Whether the product takes its transpose.
  uint32_t alignment = 0;      ///< In bytes, of the first element of each.
};

/// D = gelu(scale * A B + C + bias), summed in f32. The bias has a value for each row.
struct Product {
  Matrix a;
  Matrix b;
  Matrix d;
  int32_t batch = 1;
  bool allows_tf32 = false;
  float scale = 1;
  std::optional<Matrix> c;
  bool has_bias = false;
  bool has_gelu = false;
};

/// Thread-safe.
class CublasLt {
 public:
  using Algorithm = cublasLtMatmulHeuristicResult_t;

  struct Pointers {
    const void* a;
    const void* b;
    const void* c;
    const void* bias;  ///< On a multiple of 16 bytes.
    void* d;
    void* workspace;
  };

  /// Throws `no_device` if it cannot start.
  CublasLt(const Context& context, int major);

  /// The library's first choice, if it has any. Nothing is timed, so that it is the same each time.
  std::optional<Algorithm> choose(const Product& product) const;

  void enqueue(const Product& product, const Algorithm& algorithm, const Pointers& pointers,
               CUstream stream) const;

 private:
  bool writes_out_of_place(const Algorithm& algorithm) const;

  Context context_;
  CublasLtApi api_;
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace tercel::cuda
