// Products and convolutions, with what ONNX Runtime's optimizer folds into them.

#include <array>

#include "core/shapes.h"
#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "formats/onnx/operators/recurrent.h"
#include "formats/onnx/operators/windows.h"
#include "ops/activations.h"

namespace tercel::onnx {
namespace {

/// Applies the step's activation. `setting(i)` gives its i-th parameter.
template <class Setting>
Tensor activated(const Call& call, const Tensor& x, const Setting& setting) {
  const auto name = call.attribute<std::string>("activation", "");
  if (name.empty()) return x;
  if (name == "Relu") return relu(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Tanh") return tanh(x);
  if (name == "HardSwish") return hard_swish(x);
  if (name == "Softplus") return ops::softplus(x);
  if (name == "Softsign") return ops::softsign(x);
  if (name == "LeakyRelu") return leaky_relu(x, setting(0));
  if (name == "Elu") return ops::elu(x, setting(0));
  if (name == "ThresholdedRelu") return ops::thresholded_relu(x, setting(0));
  if (name == "Clip") return clip(x, setting(0), setting(1));
  if (name == "HardSigmoid") return ops::hard_sigmoid(x, setting(0), setting(1));
  if (name == "Selu") return ops::elu(x, setting(0)) * setting(2);
  fail(ErrorCode::unsupported, "the activation {:?} is not supported", name);
}

Tensor fused_conv(const Call& call) {
  Tensor y = convolve(call, call.input(0), call.input(1), call.optional_input(2));
  if (call.has_input(3)) y = y + broadcast_to(call.input(3), y.shape());
  return activated(call, y, [&](size_t index) {
    const auto& settings = call.attribute<Floats>("activation_params");
    require(index < settings.size(), "its activation takes more than {} parameters",
            settings.size());
    return settings[index];
  });
}

Tensor fused_gemm(const Call& call) {
  return activated(call, as_standard(call, "Gemm"), [&](size_t index) {
    constexpr std::array names{"activation_alpha", "activation_beta", "activation_gamma"};
    return call.attribute<float>(names.at(index));
  });
}

Tensor fused_matmul(const Call& call) {
  const auto operand = [&](int index, std::string_view batch_flag, std::string_view matrix_flag) {
    Tensor x = call.input(index);
    if (flag(call, batch_flag)) {
      require(x.rank() >= 3, "{} needs a batch of matrices, not {}", batch_flag, x.shape());
      Axes order = axis_range(1, x.rank());
      order.insert(x.rank() - 2, 0);
      x = permute_dims(x, order);
    }
    return flag(call, matrix_flag) && x.rank() > 1 ? matrix_transpose(x) : x;
  };
  return matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")) *
         call.attribute("alpha", 1.0F);
}

Tensor dynamic_quantize_matmul(const Call& call) {
  const ops::Quantization fitted = ops::fit_uint8(call.input(0));
  const Tensor a = ops::quantize(call.input(0), fitted, DType::u8);
  return plus_bias(call, 4, integer_product(a, fitted, call.input(1), coding(call, 2, 3)));
}

Tensor matmul_integer_to_float(const Call& call) {
  const Tensor y =
      integer_product(call.input(0), coding(call, 2, 4), call.input(1), coding(call, 3, 5));
  return cast(plus_bias(call, 6, y), call.input(2).dtype());
}

// The inputs and the states stay floats. ONNX Runtime rounds them to bytes on the way, which the
// operator's definition does not ask for.
std::vector<Tensor> dynamic_quantize_lstm(const Call& call) {
  const auto weights = [&](int index, int scale) {
    const Tensor& bytes = call.input(index);
    const auto by_direction = [&](int parameter) {
      return reshape(call.input(parameter), {bytes.extent(0), 1, -1});
    };
    return matrix_transpose(ops::dequantize(bytes, {by_direction(scale), by_direction(scale + 1)}));
  };
  return lstm_with(call, weights(1, 8), weights(2, 10));
}

}  // namespace

Family fused_layer_operators() {
  return {
      {"DynamicQuantizeLSTM", dynamic_quantize_lstm},
      {"DynamicQuantizeMatMul", dynamic_quantize_matmul},
      {"FusedConv", fused_conv},
      {"FusedGemm", fused_gemm},
      {"FusedMatMul", fused_matmul},
      {"MatMulIntegerToFloat", matmul_integer_to_float},
      {"TransposeMatMul", fused_matmul},
  };
}

}  // namespace tercel::onnx
