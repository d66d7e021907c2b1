// Rules for what a backward pass is full of. Each saves a pass over a whole batch.

#include <algorithm>

#include "graph/adjoints.h"
#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {

// Only the largest element under a window gets anything, and that element is the pool's result.
Tensor mask_before_unpooling(const Tensor& x, const Context& context) {
  if (!is<kind::Select>(x) || !is<kind::Unpool>(input_of(x, 2))) return {};
  const Tensor& test = input_of(x, 0);
  const Tensor& unpooled = input_of(x, 2);
  const Tensor& image = input_of(unpooled, 0);
  if (!is(test, BinaryFunction::less_equal) || !same(input_of(test), image) ||
      input_of(test, 1).size() != 1 || scalar_value(input_of(x, 1)) != 0 ||
      x.shape() != image.shape() || context.is_shared(unpooled)) {
    return {};
  }
  const Tensor largest = max_pool(image, as<kind::Unpool>(unpooled)->window);
  return with_inputs(unpooled, {image, where(less_equal(largest, input_of(test, 1)), input_of(x, 1),
                                             input_of(unpooled, 1))});
}

Tensor sum_before_unpooling(const Tensor& x, const Context&) {
  const auto* reduce = as<kind::Reduce>(x);
  if (reduce == nullptr || reduce->function != ReduceFunction::sum) return {};
  const auto* unpool = as<kind::Unpool>(input_of(x));
  if (unpool == nullptr || x.size() != x.extent(0) * x.extent(1) ||
      !always_touches_image(unpool->window) || input_of(x).size() == 0) {
    return {};
  }
  Axes axes = reduce->axes;
  for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
  return sum(input_of(input_of(x), 1), axes, true);
}

// A sum of products for each feature, over a batch, is a depthwise correlation with one tap.
Tensor correlate_features(const Tensor& x, const Context& context) {
  constexpr int64_t least_features = 16;
  const auto* reduce = as<kind::Reduce>(x);
  if (reduce == nullptr || x.dtype() != DType::f32 || x.size() < least_features) return {};
  const bool averages = reduce->function == ReduceFunction::mean;
  const Tensor& product = input_of(x);
  if ((!averages && reduce->function != ReduceFunction::sum) || reduce->axes[0] != 0 ||
      !is(product, BinaryFunction::multiply) || product.size() == 0 || context.is_shared(product) ||
      input_of(product, 0).shape() != input_of(product, 1).shape()) {
    return {};
  }
  const bool is_image = x.rank() == 4 && x.extent(1) == x.size();
  if (!is_image && x.extent(-1) != x.size()) return {};
  const auto operand = [&](size_t index) {
    return is_image ? input_of(product, index)
                    : reshape(input_of(product, index), {-1, x.size(), 1});
  };
  const kind::Conv one_tap{Window::filled(is_image ? 2 : 1, {}), x.size()};
  const Tensor sums = reshape(correlate(operand(0), operand(1), one_tap), x.shape());
  const int64_t count = product.size() / x.size();
  return averages ? sums / count : sums;
}

}  // namespace tercel::rules
