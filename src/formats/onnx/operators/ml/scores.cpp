#include "formats/onnx/operators/ml/scores.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "ops/kernel.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

/// By Winitzki's approximation of the inverse error function, which is good to three digits. The
/// standard's reference code defines the transform by it.
Tensor probit(const Tensor& probability) {
  constexpr double a = 0.147;
  const Tensor x = 2 * cast(probability, DType::f64) - 1;
  const Tensor logarithm = log((1 - x) * (1 + x));
  const Tensor middle = 2 / (std::numbers::pi * a) + logarithm / 2;
  const Tensor square = maximum(sqrt(middle * middle - logarithm / a) - middle, 0);
  return cast(sign(x) * sqrt(2 * square), probability.dtype());
}

Tensor softmax_of_non_zeros(const Tensor& scores) {
  const Tensor is_zero = less_equal(abs(scores), 1e-7);
  return where(is_zero, 0, softmax(where(is_zero, -INFINITY, scores), 1));
}

}  // namespace

Tensor as_rows(const Tensor& x) {
  require(x.rank() == 1 || x.rank() == 2, "{} is not rows of features", x.shape());
  return x.rank() == 1 ? expand_dims(x, 0) : x;
}

Tensor float_rows(const Call& call) { return cast(as_rows(call.input(0)), DType::f32); }

Tensor matrix_of(const Floats& values, int64_t rows) {
  if (rows <= 0 || values.empty() || std::ssize(values) % rows != 0) {
    fail(ErrorCode::invalid_model, "{} numbers do not make {} rows", values.size(), rows);
  }
  return constant(Array::of({rows, std::ssize(values) / rows}, values));
}

Transform transform_of(const Call& call) {
  return choice<Transform>(call, "post_transform",
                           {{"NONE", Transform::none},
                            {"SOFTMAX", Transform::softmax},
                            {"LOGISTIC", Transform::logistic},
                            {"SOFTMAX_ZERO", Transform::softmax_zero},
                            {"PROBIT", Transform::probit}});
}

Tensor transformed(const Tensor& scores, Transform transform) {
  switch (transform) {
    case Transform::softmax: return softmax(scores, 1);
    case Transform::logistic: return sigmoid(scores);
    case Transform::softmax_zero: return softmax_of_non_zeros(scores);
    case Transform::probit: return probit(scores);
    default: return scores;
  }
}

Tensor score_pairs(const Tensor& second, Transform transform, bool complements) {
  const bool is_probability =
      transform == Transform::probit || (transform == Transform::none && complements);
  return transformed(concat(std::array{is_probability ? 1 - second : -second, second}, 1),
                     transform);
}

Tensor best_classes(const Tensor& scores) {
  static const ops::Kernel kernel =
      ops::row_kernel("best_class", [](std::span<const Array> in, const Array& out, int) {
        const float* row = in[0].values<const float>().data();
        const int64_t width = in[0].shape()[1];
        for (int64_t& best : out.values<int64_t>()) {
          best = std::max_element(row, row + width) - row;
          row += width;
        }
      });
  return apply_kernel(kernel, {cast(scores, DType::f32)}, DType::i64, {scores.extent(0)});
}

Tensor classes_above(const Tensor& scores, double threshold) {
  return cast(greater(squeeze(scores, 1), threshold), DType::i64);
}

Tensor class_labels(const Call& call) {
  return constant(
      one_list(call, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"}));
}

}  // namespace tercel::onnx
