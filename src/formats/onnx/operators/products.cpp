#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/determinant.h"

namespace tercel::onnx {
namespace {

Tensor matrix_product(const Call& call) { return matmul(call.input(0), call.input(1)); }

Tensor gemm(const Call& call) {
  const auto matrix = [&](int index, std::string_view transposed) {
    const Tensor& x = call.input(index);
    require(x.rank() == 2, "operand {} must be a matrix, not {}", index, x.shape());
    return flag(call, transposed) ? matrix_transpose(x) : x;
  };
  const auto scaled = [](const Tensor& x, float factor) { return factor == 1 ? x : x * factor; };
  Tensor product =
      scaled(matmul(matrix(0, "transA"), matrix(1, "transB")), call.attribute("alpha", 1.0F));
  const float beta = call.attribute("beta", 1.0F);
  if (!call.has_input(2) || beta == 0) return product;
  require(broadcasts_to(call.input(2).shape(), product.shape()),
          "cannot add {} to a product of shape {}", call.input(2).shape(), product.shape());
  return product + scaled(call.input(2), beta);
}

}  // namespace

Family product_operators() {
  return {
      {"Det", unary<ops::determinant>},
      {"Einsum", sum_by_equation},
      {"Gemm", gemm},
      {"MatMul", matrix_product},
  };
}

}  // namespace tercel::onnx
