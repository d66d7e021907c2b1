#include "ops/activations.h"

#include "formats/pytorch/operators/common.h"
#include "ops/slicing.h"
#include "tercel/nn_functions.h"

namespace tercel::pytorch {
namespace {

Tensor gaussian_unit(Args a) {
  const std::string approximation = a.text("approximate", "none");
  require(approximation == "none" || approximation == "tanh", "there is no approximation {:?}",
          approximation);
  return approximation == "none" ? gelu(a.self()) : gelu_tanh(a.self());
}

Tensor exponential_unit(const Tensor& x, double alpha, double scale, double input_scale) {
  const Tensor y = input_scale == 1 ? ops::elu(x, alpha)
                                    : where(greater(x, 0), x, alpha * expm1(x * input_scale));
  return y * scale;
}

Tensor elu(Args a) {
  return exponential_unit(a.self(), a.real("alpha", 1), a.real("scale", 1),
                          a.real("input_scale", 1));
}

Tensor celu(Args a) {
  return exponential_unit(a.self(), a.real("alpha", 1), 1, 1 / a.real("alpha", 1));
}

Tensor parametric_relu(Args a) {
  const Tensor x = a.self();
  const Tensor weight = a.tensor("weight");
  const Tensor slope = weight.size() == 1   ? reshape(weight, {})
                       : weight.rank() == 1 ? ops::along(weight, 1, x)
                                            : weight;
  return ops::parametric_relu(x, slope);
}

Tensor softplus(Args a) {
  const double beta = a.real("beta", 1);
  const Tensor x = a.self();
  return where(greater(x * beta, a.real("threshold", 20)), x, ops::softplus(x * beta) / beta);
}

Tensor threshold(Args a) {
  const Tensor x = a.self();
  return where(less_equal(x, a.as(x.dtype(), "threshold")), a.as(x.dtype(), "value"), x);
}

Tensor hard_shrink(Args a) {
  return where(less_equal(abs(a.self()), a.real("lambd", 0.5)), 0, a.self());
}

Tensor soft_shrink(Args a) {
  const double reach = a.real("lambd", 0.5);
  return a.self() - clip(a.self(), -reach, reach);
}

Tensor gated_unit(Args a) {
  const Tensors halves = ops::split_evenly(a.self(), a.integer("dim", -1), 2);
  return halves[0] * sigmoid(halves[1]);
}

Tensor dropout(Args a) {
  expect_inference(a.flag("train") && a.real("p") != 0);
  return a.self();
}

Tensors dropout_with_mask(Args a) {
  return {dropout(a), full(DType::boolean, a.self().shape(), 1)};
}

Tensor random_relu(Args a) {
  expect_inference(a.flag("training"));
  return leaky_relu(a.self(), (a.real("lower", 0.125) + a.real("upper", 1.0 / 3)) / 2);
}

template <Tensor (*function)(const Tensor&, int64_t)>
Tensor over_classes(Args a) {
  const Tensor x = cast(a.self(), a.dtype(a.flag("half_to_float") ? DType::f32 : a.self().dtype()));
  return reshape(function(with_an_axis(x), a.axis()), x.shape());
}

Tensor safe_softmax(Args a) { return without_nan(over_classes<softmax>(a)); }

}  // namespace

Rows activation_rows() {
  return {
      {"relu", "self", [](Args a) { return relu(a.self()); }},
      {"relu6", "self", [](Args a) { return clip(a.self(), 0, 6); }},
      {"hardtanh", "self, min_val, max_val",
       [](Args a) { return clip(a.self(), a.real("min_val", -1), a.real("max_val", 1)); }},
      {"leaky_relu", "self, negative_slope",
       [](Args a) { return leaky_relu(a.self(), a.real("negative_slope", 0.01)); }},
      {"prelu _prelu_kernel", "self, weight", parametric_relu},
      {"rrelu", "self, lower, upper, training, generator", random_relu},
      {"elu", "self, alpha, scale, input_scale", elu},
      {"celu", "self, alpha", celu},
      {"selu", "self", [](Args a) { return ops::selu(a.self()); }},
      {"gelu", "self, approximate", gaussian_unit},
      {"silu", "self", [](Args a) { return silu(a.self()); }},
      {"mish", "self", [](Args a) { return nn::mish(a.self()); }},
      {"hardswish", "self", [](Args a) { return hard_swish(a.self()); }},
      {"hardsigmoid", "self", [](Args a) { return ops::hard_sigmoid(a.self(), 1.0 / 6, 0.5); }},
      {"softplus", "self, beta, threshold", softplus},
      {"log_sigmoid", "self", [](Args a) { return -ops::softplus(-a.self()); }},
      {"threshold", "self, threshold, value", threshold},
      {"hardshrink", "self, lambd", hard_shrink},
      {"softshrink", "self, lambd", soft_shrink},
      {"glu", "self, dim", gated_unit},
      {"softmax special_softmax", "self, dim, dtype", over_classes<softmax>},
      {"_softmax", "self, dim, half_to_float", over_classes<softmax>},
      {"_safe_softmax", "self, dim, dtype", safe_softmax},
      {"log_softmax special_log_softmax", "self, dim, dtype", over_classes<log_softmax>},
      {"_log_softmax", "self, dim, half_to_float", over_classes<log_softmax>},
      {"dropout feature_dropout alpha_dropout feature_alpha_dropout", "input, p, train", dropout,
       Gives::dense_view},
      {"native_dropout", "input, p, train", dropout_with_mask, Gives::pair},
  };
}

}  // namespace tercel::pytorch
