#include <cmath>
#include <limits>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "graph/node.h"
#include "ops/activations.h"
#include "ops/axes.h"
#include "ops/precision.h"
#include "tercel/nn_functions.h"

namespace tercel::onnx {
namespace {

Tensor leaky(const Call& call) { return leaky_relu(call.input(0), call.attribute("alpha", 0.01F)); }

Tensor parametric_relu(const Call& call) {
  const Tensor& x = call.input(0);
  Tensor slope = call.input(1);
  if (call.version() < 7 && slope.rank() == 1 && x.rank() > 1) slope = ops::along(slope, 1, x);
  return ops::parametric_relu(x, slope);
}

Tensor thresholded_relu(const Call& call) {
  return ops::thresholded_relu(call.input(0), call.attribute("alpha", 1.0F));
}

Tensor elu(const Call& call) { return ops::elu(call.input(0), call.attribute("alpha", 1.0F)); }

Tensor selu(const Call& call) {
  const float alpha = call.attribute("alpha", call.version() < 6 ? 1.6732F : 1.6732632F);
  const float gamma = call.attribute("gamma", call.version() < 6 ? 1.0507F : 1.050701F);
  return gamma * ops::elu(call.input(0), alpha);
}

Tensor celu(const Call& call) {
  const Tensor& x = call.input(0);
  const float alpha = call.attribute("alpha", 1.0F);
  return where(less(x, 0), alpha * (exp(x / alpha) - 1), x);
}

Tensor gaussian_unit(const Call& call) {
  const bool approximate = choice<bool>(call, "approximate", {{"none", false}, {"tanh", true}});
  return approximate ? gelu_tanh(call.input(0)) : gelu(call.input(0));
}

Tensor hard_sigmoid(const Call& call) {
  return ops::hard_sigmoid(call.input(0), call.attribute("alpha", 0.2F),
                           call.attribute("beta", 0.5F));
}

Tensor swish(const Call& call) {
  const Tensor& x = call.input(0);
  const float alpha = call.attribute("alpha", 1.0F);
  return alpha == 1 ? silu(x) : x * sigmoid(alpha * x);
}

Tensor shrink(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  const float threshold = call.attribute("lambd", 0.5F);
  const float bias = call.attribute("bias", 0.0F);
  const Tensor y = where(less(x, -threshold), x + bias, where(greater(x, threshold), x - bias, 0));
  return cast(y, call.input(0).dtype());
}

/// A bound of Clip, if it is known before the model runs.
std::optional<double> fixed_bound(const Call& call, std::string_view name, int input, double none) {
  if (const auto* attribute = call.find_attribute<float>(name)) return *attribute;
  if (!call.has_input(input)) return none;
  if (!is_constant(call.input(input)) || !is_float(call.input(input).dtype())) return std::nullopt;
  const double bound = number_input(call, input);
  return std::isnan(bound) ? std::nullopt : std::optional(bound);
}

Tensor clamp(const Call& call) {
  Tensor x = call.input(0);
  // While the bounds were attributes, they were float32, and so were their defaults.
  const double limit = ops::largest_finite(call.version() < 11 ? DType::f32 : x.dtype());
  const auto low = fixed_bound(call, "min", 1, -limit);
  const auto high = fixed_bound(call, "max", 2, limit);
  if (low && high) return clip(x, *low, *high);
  x = maximum(x, low ? scalar(x.dtype(), *low) : reshape(call.input(1), {}));
  return minimum(x, high ? scalar(x.dtype(), *high) : reshape(call.input(2), {}));
}

Tensor hardmax(const Tensor& x, int64_t axis) {
  if (x.size() == 0) return x;
  return cast(equal(ops::positions(x, axis), argsort(x, axis, 1, true)), x.dtype());
}

/// Before opset 13, the classes are all the axes from "axis" on.
template <Tensor (*function)(const Tensor&, int64_t)>
Tensor over_classes(const Call& call) {
  const Tensor& x = call.input(0);
  if (call.version() >= 13) return function(x, axis_of(call, x, -1));
  return reshape(function(ops::merge_axes(x, axis_of(call, x, 1), x.rank()), -1), x.shape());
}

}  // namespace

Family activation_operators() {
  return {
      {"Celu", celu},
      {"Clip", clamp},
      {"Elu", elu},
      {"Gelu", gaussian_unit},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", unary<hard_swish>},
      {"Hardmax", over_classes<hardmax>},
      {"LeakyRelu", leaky},
      {"LogSoftmax", over_classes<log_softmax>},
      {"Mish", unary<nn::mish>},
      {"PRelu", parametric_relu},
      {"Relu", unary<relu>},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", unary<sigmoid>},
      {"Softmax", over_classes<softmax>},
      {"Softplus", unary<ops::softplus>},
      {"Softsign", unary<ops::softsign>},
      {"Swish", swish},
      {"Tanh", unary<tanh>},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace tercel::onnx
