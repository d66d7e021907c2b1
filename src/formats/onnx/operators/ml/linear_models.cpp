#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "formats/onnx/operators/ml/scores.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

class LinearModel {
 public:
  LinearModel(const Call& call, int64_t targets)
      : weights_(matrix_transpose(matrix_of(call.attribute<Floats>("coefficients"), targets))) {
    const auto& intercepts = list_or_empty<Floats>(call, "intercepts");
    if (intercepts.empty()) return;
    expect_valid(std::ssize(intercepts) == targets, "it does not have an intercept for each score");
    intercepts_ = list_constant(intercepts);
  }

  Tensor scores(const Tensor& x) const {
    return intercepts_ ? matmul(x, weights_) + intercepts_ : matmul(x, weights_);
  }

 private:
  Tensor weights_;
  Tensor intercepts_;
};

Tensor regress(const Call& call) {
  const auto& model = call.once([&] { return LinearModel(call, call.integer("targets", 1)); });
  return transformed(model.scores(float_rows(call)), transform_of(call));
}

/// One score can tell two classes apart, and else each class has its own.
std::vector<Tensor> classify(const Call& call) {
  const auto& [labels, model] = call.once([&] {
    const Tensor names = class_labels(call);
    const bool has_one_score =
        names.size() == 2 && list_or_empty<Floats>(call, "intercepts").size() == 1;
    return std::pair(names, LinearModel(call, has_one_score ? 1 : names.size()));
  });
  const Tensor scores = model.scores(float_rows(call));
  if (scores.extent(1) < labels.size()) {
    return {take(labels, classes_above(scores, 0), 0),
            score_pairs(scores, transform_of(call), true)};
  }
  return {take(labels, best_classes(scores), 0), transformed(scores, transform_of(call))};
}

}  // namespace

Family linear_model_operators() {
  return {{"LinearClassifier", classify}, {"LinearRegressor", regress}};
}

}  // namespace tercel::onnx
