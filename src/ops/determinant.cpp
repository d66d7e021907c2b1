#include "ops/determinant.h"

#include <cmath>

#include "core/fail.h"
#include "core/shapes.h"
#include "core/thread_pool.h"
#include "ops/kernel.h"

namespace tercel::ops {
namespace {

/// By Gaussian elimination with partial pivoting, which overwrites the matrix.
double eliminate(double* matrix, int64_t n) {
  // The exponent is kept apart, since the product may overflow on its way to a modest result.
  double fraction = 1;
  int exponent = 0;
  for (int64_t k = 0; k < n; ++k) {
    double* const top = matrix + k * n;
    double* pivot = top;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      if (std::abs(row[k]) > std::abs(pivot[k]) || std::isnan(row[k])) pivot = row;
    }
    if (pivot != top) std::swap_ranges(top + k, top + n, pivot + k);
    int more = 0;
    fraction = std::frexp(fraction * (pivot != top ? -top[k] : top[k]), &more);
    exponent += more;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      const double factor = top[k] != 0 ? row[k] / top[k] : 0;
      for (int64_t column = k + 1; column < n; ++column) row[column] -= factor * top[column];
    }
  }
  return std::ldexp(fraction, exponent);
}

void compute(std::span<const Array> operands, const Array& result, int threads) {
  const int64_t n = operands[0].shape().back();
  const std::span<const double> matrices = operands[0].values<const double>();
  const std::span<double> results = result.values<double>();
  const int64_t piece = ceil_div(4096, n * n + 1);
  parallel_for(threads, ceil_div(result.size(), piece), [&](int64_t task, int) {
    std::vector<double> matrix(n * n);
    for (int64_t i = task * piece; i < std::min((task + 1) * piece, result.size()); ++i) {
      std::ranges::copy(matrices.subspan(i * n * n, n * n), matrix.begin());
      results[i] = eliminate(matrix.data(), n);
    }
  });
}

}  // namespace

Tensor determinant(const Tensor& x) {
  require(x.rank() >= 2 && x.extent(-1) == x.extent(-2),
          "a determinant takes square matrices, not {}", x.shape());
  static const Kernel kernel = unique_kernel("determinant", compute);
  return cast(
      apply_kernel(kernel, {cast(x, DType::f64)}, DType::f64, x.shape().range(0, x.rank() - 2)),
      x.dtype());
}

}  // namespace tercel::ops
