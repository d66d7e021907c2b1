#include "ops/losses.h"

#include "core/fail.h"
#include "ops/indexing.h"

namespace tercel::ops {

ClassLosses class_losses(const Tensor& logarithms, const Tensor& targets,
                         const Tensor& class_weights, std::optional<int64_t> ignored_class) {
  const Tensor labels = cast(targets, DType::i64);
  const int64_t classes = logarithms.extent(1);
  Shape expected = logarithms.shape();
  expected.erase(1);
  require(labels.shape() == expected, "targets of shape {} do not fit scores of shape {}",
          labels.shape(), logarithms.shape());
  const Tensor ignored = ignored_class
                             ? equal(labels, constant(Array::of<int64_t>({}, {*ignored_class})))
                             : full(DType::boolean, expected, 0);
  const Tensor chosen = from_the_start(where(ignored, 0, labels), classes);

  Tensor weights = scalar(logarithms.dtype(), 1);
  if (class_weights) {
    weights = take(reshape(cast(class_weights, weights.dtype()), {classes}), chosen, 0);
  }
  const Tensor picked = squeeze(take_along_axis(logarithms, expand_dims(chosen, 1), 1), 1);
  return {where(ignored, 0, -picked * weights), where(ignored, 0, weights), ignored};
}

}  // namespace tercel::ops
