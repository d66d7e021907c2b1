#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

Tensor biased(const Call& call) { return plus_bias(call, 1, call.input(0)); }

Tensor bias_add(const Call& call) { return biased(call) + call.input(2); }
Tensor bias_gelu(const Call& call) { return gelu(biased(call)); }
Tensor fast_gelu(const Call& call) { return gelu_tanh(biased(call)); }

Tensor bias_split_gelu(const Call& call) {
  const Tensor halves = ops::split_axis(biased(call), -1, 2);
  return ops::select(halves, -2, 0) * gelu(ops::select(halves, -2, 1));
}

Tensor quick_gelu(const Call& call) {
  const Tensor& x = call.input(0);
  const float alpha = call.attribute("alpha", 1.702F);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

}  // namespace

Family fused_activation_operators() {
  return {
      {"BiasAdd", bias_add},   {"BiasGelu", bias_gelu}, {"BiasSplitGelu", bias_split_gelu},
      {"FastGelu", fast_gelu}, {"Gelu", unary<gelu>},   {"QuickGelu", quick_gelu},
  };
}

}  // namespace tercel::onnx
