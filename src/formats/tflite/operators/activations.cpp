#include "ops/activations.h"

#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/normalization.h"

namespace tercel::tflite {
namespace {

template <int low, int high>
Tensor clamp(const Call& call) {
  return stored(call, clip(real(call, 0), low, high));
}

Tensor elu(const Tensor& x) { return ops::elu(x, 1); }

Tensor leaky(const Call& call) {
  return stored(call, leaky_relu(real(call, 0), call.attribute<float>("alpha")));
}

Tensor parametric_relu(const Call& call) {
  return stored(call, ops::parametric_relu(real(call, 0), real(call, 1)));
}

Tensor gaussian_unit(const Call& call) {
  return flag(call, "approximate") ? on_reals<gelu_tanh>(call) : on_reals<gelu>(call);
}

Tensor scaled_softmax(const Call& call) {
  const float beta = call.attribute<float>("beta");
  return stored(call, softmax(beta == 1 ? real(call, 0) : real(call, 0) * beta, -1));
}

Tensor last_log_softmax(const Tensor& x) { return log_softmax(x, -1); }

Tensor unit_length(const Call& call) {
  constexpr double shortest = 1e-6;
  const Tensor x = real(call, 0);
  return finished(call, x / maximum(ops::norm(x, 2, {-1}, true), shortest));
}

}  // namespace

Family activation_operators() {
  return {
      {"ELU", on_reals<elu>},
      {"GELU", gaussian_unit},
      {"HARD_SWISH", on_reals<hard_swish>},
      {"L2_NORMALIZATION", unit_length},
      {"LEAKY_RELU", leaky},
      {"LOGISTIC", on_reals<sigmoid>},
      {"LOG_SOFTMAX", on_reals<last_log_softmax>},
      {"PRELU", parametric_relu},
      {"RELU", on_reals<relu>},
      {"RELU6", clamp<0, 6>},
      {"RELU_0_TO_1", clamp<0, 1>},
      {"RELU_N1_TO_1", clamp<-1, 1>},
      {"SOFTMAX", scaled_softmax},
      {"TANH", on_reals<tanh>},
  };
}

}  // namespace tercel::tflite
