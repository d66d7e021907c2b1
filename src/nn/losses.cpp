#include "ops/losses.h"

#include "core/fail.h"
#include "core/shapes.h"
#include "graph/labels.h"
#include "ops/activations.h"
#include "ops/axes.h"
#include "ops/precision.h"
#include "tercel/nn_functions.h"

namespace tercel::nn {
namespace {

Tensor total(const Tensor& x) { return sum(x, axis_range(0, x.rank())); }

Tensor reduced(const Tensor& losses, Reduction reduction) {
  if (reduction == Reduction::none) return losses;
  return reduction == Reduction::sum ? total(losses) : mean(losses, axis_range(0, losses.rank()));
}

/// Reduces `loss` of each pair of elements, which it gets in a type that is wide enough.
template <class Loss>
Tensor pairwise(const Tensor& x, const Tensor& target, Reduction reduction, const Loss& loss) {
  require(is_float(x.dtype()) && x.shape() == target.shape(),
          "a loss takes floats and a target of their shape, not {} and {}", type_label(x),
          type_label(target));
  const Tensor wide = ops::widened(x);
  return cast(reduced(loss(wide, cast(target, wide.dtype())), reduction), x.dtype());
}

Tensor batch_loss(const Tensor& logarithms, const Tensor& target, const ClassOptions& options) {
  const double smoothing = options.label_smoothing;
  require(smoothing >= 0 && smoothing <= 1, "label smoothing must be in [0, 1], not {}", smoothing);
  const int64_t classes = logarithms.extent(1);
  const auto weighted = [&] {
    if (!options.weight) return logarithms;
    return logarithms * ops::along(cast(options.weight, logarithms.dtype()), 1, logarithms);
  };
  if (is_float(target.dtype())) {
    require(target.shape() == logarithms.shape(),
            "targets are integer classes, or probabilities of the scores' shape {}, not {}",
            logarithms.shape(), type_label(target));
    const Tensor shares = cast(target, logarithms.dtype()) * (1 - smoothing) + smoothing / classes;
    return reduced(-sum(weighted() * shares, {1}), options.reduction);
  }

  auto [losses, weights, ignored] =
      ops::class_losses(logarithms, target, options.weight, options.ignore_index);
  if (smoothing > 0) {
    losses = losses * (1 - smoothing) - where(ignored, 0, mean(weighted(), {1})) * smoothing;
  }
  return options.reduction == Reduction::mean ? total(losses) / total(weights)
                                              : reduced(losses, options.reduction);
}

Tensor class_loss(const Tensor& scores, const Tensor& target, const ClassOptions& options,
                  bool are_logits) {
  require(is_float(scores.dtype()) && scores.rank() > 0,
          "scores are floats with an axis of classes, not {}", type_label(scores));
  if (scores.rank() == 1) {
    return reshape(class_loss(expand_dims(scores, 0), expand_dims(target, 0), options, are_logits),
                   {});
  }
  const Tensor wide = ops::widened(scores);
  return cast(batch_loss(are_logits ? log_softmax(wide, 1) : wide, target, options),
              scores.dtype());
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Tensor& target, const ClassOptions& options) {
  return class_loss(logits, target, options, true);
}

Tensor nll_loss(const Tensor& log_probabilities, const Tensor& target,
                const ClassOptions& options) {
  return class_loss(log_probabilities, target, options, false);
}

Tensor mse_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return pairwise(x, target, reduction, [](const Tensor& a, const Tensor& b) {
    const Tensor error = a - b;
    return error * error;
  });
}

Tensor l1_loss(const Tensor& x, const Tensor& target, Reduction reduction) {
  return pairwise(x, target, reduction,
                  [](const Tensor& a, const Tensor& b) { return abs(a - b); });
}

Tensor huber_loss(const Tensor& x, const Tensor& target, Reduction reduction, double delta) {
  require(delta > 0, "Huber's delta must be positive, not {}", delta);
  return pairwise(x, target, reduction, [&](const Tensor& a, const Tensor& b) {
    const Tensor error = a - b;
    const Tensor slope = clip(error, -delta, delta);
    return slope * (error - slope * 0.5);
  });
}

Tensor binary_cross_entropy_with_logits(const Tensor& x, const Tensor& target, Reduction reduction,
                                        const Tensor& weight, const Tensor& positive_weight) {
  return pairwise(x, target, reduction, [&](const Tensor& logits, const Tensor& truth) {
    const auto fitted = [&](const Tensor& factor) {
      return broadcast_to(cast(factor, logits.dtype()), logits.shape());
    };
    Tensor surprise = ops::softplus(-logits);
    if (positive_weight) surprise = surprise * (1 + (fitted(positive_weight) - 1) * truth);
    const Tensor losses = (1 - truth) * logits + surprise;
    return weight ? losses * fitted(weight) : losses;
  });
}

}  // namespace tercel::nn
