#include <cmath>

#include "formats/common_operators.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/coded.h"
#include "formats/openvino/operators/families.h"
#include "graph/node.h"
#include "ops/attention.h"
#include "ops/axes.h"

namespace tercel::openvino {
namespace {

Tensor multiply_matrices(const Call& call) {
  const auto is_transposed = [&](int input, std::string_view name) {
    return call.input(input).rank() > 1 && is_set(call, name);
  };
  const bool transposes_b = is_transposed(1, "transpose_b");
  Tensor a = call.input(0);
  Tensor b = call.input(1);
  if (is_constant(b)) {
    a = layer_operand(call, a);
    b = is<kind::Dequantize>(a) ? layer_operand(call, b)
                                : narrow_weights(call, b, transposes_b ? 1 : 0);
  }
  return matmul(is_transposed(0, "transpose_a") ? matrix_transpose(a) : a,
                transposes_b ? matrix_transpose(b) : b);
}

/// What is added to the scores, if anything is.
Tensor attention_bias(const Call& call) {
  const Tensor& query = call.input(0);
  Tensor mask = call.optional_input(3);
  if (is_set(call, "causal"))
    mask = ops::is_not_later(query.extent(-2), call.input(1).extent(-2), 0);
  if (!mask) return {};
  // One number stands in for no mask, where a scale follows.
  if (mask.rank() == 0 && is_constant(mask)) return {};
  if (mask.dtype() != DType::boolean) return cast(mask, query.dtype());
  return where(mask, scalar(query.dtype(), 0), -HUGE_VAL);
}

Tensor scaled_dot_product_attention(const Call& call) {
  Tensor query = call.input(0);
  const Tensor& key = call.input(1);
  const Tensor& value = call.input(2);
  const Tensor bias = attention_bias(call);
  double scale = 1 / std::sqrt(query.extent(-1));
  if (call.has_input(4)) {
    scale = is_constant(call.input(4)) ? number_input(call, 4) : 1;
    if (!is_constant(call.input(4))) query = query * reshape(call.input(4), {});
  }
  if (!call.has_input(5)) return attention(query, key, value, scale, bias);
  // A sink is one more score, whose weight goes nowhere.
  Tensor scores = matmul(query * scale, matrix_transpose(key));
  if (bias) scores = scores + bias;
  const Tensor sinks = broadcast_to(call.input(5), max(scores, {-1}, true).shape());
  const Tensor weights = softmax(concat(std::array{scores, sinks}, -1), -1);
  return matmul(slice(weights, -1, 0, key.extent(-2)), value);
}

}  // namespace

Family product_operators() {
  return {
      {"Einsum", sum_by_equation},
      {"MatMul", multiply_matrices},
      {"ScaledDotProductAttention", scaled_dot_product_attention},
  };
}

}  // namespace tercel::openvino
