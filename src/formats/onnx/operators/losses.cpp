#include "ops/losses.h"
#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

enum class Reduction : uint8_t { none, sum, mean };

/// `logarithms` is [batch, classes, ...], and takes the place of the first operand.
Tensor loss_of(const Call& call, const Tensor& logarithms) {
  const auto* ignore = call.find_attribute<int64_t>("ignore_index");
  auto [loss, weights, ignored] =
      ops::class_losses(logarithms, call.input(1), call.has_input(2) ? call.input(2) : Tensor(),
                        ignore != nullptr ? std::optional(*ignore) : std::nullopt);
  const auto reduction = choice<Reduction>(
      call, "reduction",
      {{"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}});
  const Axes all = axis_range(0, loss.rank());
  if (reduction != Reduction::none) loss = sum(loss, all);
  if (reduction == Reduction::mean) loss = loss / sum(weights, all);
  return cast(loss, call.input(0).dtype());
}

Tensor negative_log_likelihood(const Call& call) {
  return loss_of(call, ops::widened(call.input(0)));
}

std::vector<Tensor> softmax_cross_entropy(const Call& call) {
  const Tensor logarithms = log_softmax(ops::widened(call.input(0)), 1);
  return {loss_of(call, logarithms), cast(logarithms, call.input(0).dtype())};
}

}  // namespace

Family loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", negative_log_likelihood},
      {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
  };
}

}  // namespace tercel::onnx
