#include <cmath>

#include "benchmarks/tensor_workloads.h"
#include "tercel/creation.h"
#include "tercel/functions.h"
#include "tercel/grad.h"

namespace workloads {
namespace {

using namespace tercel;
using Tensors = std::vector<Tensor>;

Tensor normal(const Shape& shape, double deviation = 1) {
  static const Generator generator(0);
  return randn(DType::f32, shape, generator) * deviation;
}

Workload chain() {
  const auto function = [](std::span<const Tensor> in) {
    const Tensor& x = in[0];
    const Tensor& y = in[1];
    return Tensors{relu(x * y + 1) * sigmoid(x) - tanh(y) * 0.5 + x * x};
  };
  return {function, {normal({1024, 1024}), normal({1024, 1024})}};
}

/// A step of plain descent for a 64-128-128-10 network, on a batch of 32.
Workload mlp() {
  std::vector<Variable> parameters;
  for (const auto& [inputs, outputs] : {std::pair(64, 128), {128, 128}, {128, 10}}) {
    parameters.emplace_back(normal({inputs, outputs}, 1 / std::sqrt(inputs)));
    parameters.emplace_back(zeros(DType::f32, {outputs}));
  }
  const auto step = [parameters](std::span<const Tensor> in) {
    Tensors now;
    for (const Variable& parameter : parameters) now.push_back(parameter.get());
    const auto [loss, gradients] = value_and_grad(
        [&](std::span<const Tensor> p) {
          const Tensor hidden = relu(matmul(relu(matmul(in[0], p[0]) + p[1]), p[2]) + p[3]);
          const Tensor error = matmul(hidden, p[4]) + p[5] - in[1];
          return mean(error * error, {0, 1});
        },
        now);
    Tensors results{loss};
    for (size_t i = 0; i < parameters.size(); ++i) {
      parameters[i].set(now[i] - 0.01 * gradients[i]);
      if (!is_tracing()) results.push_back(parameters[i].get());
    }
    return results;
  };
  return {step, {normal({32, 64}), normal({32, 10})}};
}

Workload total() {
  return {[](std::span<const Tensor> in) { return Tensors{sum(in[0], {0, 1})}; },
          {normal({1024, 1024})}};
}

Workload matmuls() {
  const auto function = [](std::span<const Tensor> in) {
    Tensor x = in[0];
    for (int round = 0; round < 1000; ++round) x = matmul(x, in[1]);
    return Tensors{x};
  };
  // A reflection, so that the values neither grow nor vanish.
  const Tensor v = normal({1024, 1});
  const Tensor outer = matmul(v, matrix_transpose(v));
  return {function,
          {normal({1024, 1024}), eye(DType::f32, 1024, 1024) - 2 * outer / sum(v * v, {0, 1})}};
}

Workload million() {
  const auto function = [](std::span<const Tensor> in) {
    Tensor x = in[0];
    for (int round = 0; round < 500'000; ++round) x = x * 0.999 + 0.001;
    return Tensors{x};
  };
  return {function, {normal({16})}};
}

[[maybe_unused]] const bool added = add(
    {{"chain", chain}, {"mlp", mlp}, {"sum", total}, {"matmuls", matmuls}, {"million", million}});

}  // namespace
}  // namespace workloads
