#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/indexing.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

enum class Reduction : uint8_t { none, sum, mean };

/// `logarithms` is [batch, classes, ...], and takes the place of the first operand.
Tensor loss_of(const Call& call, const Tensor& logarithms) {
  const Tensor targets = cast(call.input(1), DType::i64);
  const int64_t classes = logarithms.extent(1);
  Shape expected = logarithms.shape();
  expected.erase(1);
  require(targets.shape() == expected, "targets of shape {} do not fit scores of shape {}",
          targets.shape(), logarithms.shape());
  const auto* ignore = call.find_attribute<int64_t>("ignore_index");
  const Tensor ignored = ignore != nullptr
                             ? equal(targets, reshape(list_constant<int64_t>({*ignore}), {}))
                             : full(DType::boolean, expected, 0);
  const Tensor chosen = ops::from_the_start(where(ignored, 0, targets), classes);

  Tensor weights = scalar(logarithms.dtype(), 1);
  if (call.has_input(2))
    weights = take(reshape(cast(call.input(2), weights.dtype()), {classes}), chosen, 0);
  const Tensor picked = squeeze(ops::take_along_axis(logarithms, expand_dims(chosen, 1), 1), 1);
  Tensor loss = where(ignored, 0, -picked * weights);

  const auto reduction = choice<Reduction>(
      call, "reduction",
      {{"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}});
  const Axes all = axis_range(0, loss.rank());
  if (reduction != Reduction::none) loss = sum(loss, all);
  if (reduction == Reduction::mean) loss = loss / sum(where(ignored, 0, weights), all);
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
