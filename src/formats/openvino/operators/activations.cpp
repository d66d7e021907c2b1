#include <cmath>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "graph/node.h"
#include "ops/activations.h"
#include "ops/axes.h"
#include "tercel/nn_functions.h"

namespace tercel::openvino {
namespace {

Tensor parametric_relu(const Call& call) {
  const Tensor& x = call.input(0);
  Tensor slope = call.input(1);
  if (slope.rank() == 1 && x.rank() > 1 && slope.size() == x.extent(1))
    slope = ops::along(slope, 1, x);
  // It is how the converter writes a leaky ReLU.
  if (slope.size() == 1 && is_constant(slope) && is_float(x.dtype()) && !call.keeps_history()) {
    return leaky_relu(x, number_input(call, 1));
  }
  return ops::parametric_relu(x, slope);
}

Tensor clamp(const Call& call) {
  const Tensor& x = call.input(0);
  const double low = number(call, "min");
  const double high = number(call, "max");
  return is_float(x.dtype()) ? clip(x, low, high) : clip(x, std::ceil(low), std::floor(high));
}

Tensor elu(const Call& call) { return ops::elu(call.input(0), number(call, "alpha")); }

Tensor selu(const Call& call) {
  return number_input(call, 2) * ops::elu(call.input(0), number_input(call, 1));
}

Tensor gaussian_unit(const Call& call) {
  const bool approximate = mode<bool>(call, "approximation_mode", {{"erf", false}, {"tanh", true}});
  return approximate ? gelu_tanh(call.input(0)) : gelu(call.input(0));
}

Tensor hard_sigmoid(const Call& call) {
  return ops::hard_sigmoid(call.input(0), number_input(call, 1), number_input(call, 2));
}

Tensor h_sigmoid(const Call& call) { return ops::hard_sigmoid(call.input(0), 1.0 / 6, 0.5); }

Tensor swish(const Call& call) {
  const Tensor& x = call.input(0);
  return call.has_input(1) ? x * sigmoid(x * reshape(call.input(1), {})) : silu(x);
}

template <Tensor (*function)(const Tensor&, int64_t)>
Tensor over_classes(const Call& call) {
  return function(call.input(0), integer(call, "axis", 1));
}

}  // namespace

Family activation_operators() {
  return {
      {"Clamp", clamp},
      {"Elu", elu},
      {"Gelu", gaussian_unit},
      {"HardSigmoid", hard_sigmoid},
      {"HSigmoid", h_sigmoid},
      {"HSwish", unary<hard_swish>},
      {"LogSoftmax", over_classes<log_softmax>},
      {"Mish", unary<nn::mish>},
      {"PReLU", parametric_relu},
      {"ReLU", unary<relu>},
      {"Selu", selu},
      {"Sigmoid", unary<sigmoid>},
      {"SoftMax", over_classes<softmax>},
      {"SoftPlus", unary<ops::softplus>},
      {"SoftSign", unary<ops::softsign>},
      {"Swish", swish},
      {"Tanh", unary<tanh>},
  };
}

}  // namespace tercel::openvino
