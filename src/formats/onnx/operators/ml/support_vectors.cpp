#include "ops/support_vectors.h"

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "formats/onnx/operators/ml/scores.h"

namespace tercel::onnx {
namespace {

/// The kernel function between each row of `x` and each column of `vectors`.
Tensor similarities(const Call& call, const Tensor& x, const Tensor& vectors) {
  enum class Function : uint8_t { linear, polynomial, radial, sigmoid };
  const auto function = choice<Function>(call, "kernel_type",
                                         {{"LINEAR", Function::linear},
                                          {"POLY", Function::polynomial},
                                          {"RBF", Function::radial},
                                          {"SIGMOID", Function::sigmoid}});
  Floats parameters = list_or_empty<Floats>(call, "kernel_params");
  parameters.resize(3);
  const float gamma = parameters[0];
  if (function == Function::radial) return exp(ops::squared_distances(x, vectors) * -gamma);
  if (function == Function::linear) return matmul(x, vectors);
  const Tensor shifted = matmul(x, vectors) * gamma + parameters[1];
  return function == Function::sigmoid ? tanh(shifted) : pow(shifted, parameters[2]);
}

/// Without support vectors, the coefficients apply to the features themselves.
struct Machine {
  Machine(const Call& call, int64_t vector_count, int64_t scores)
      : coefficients(matrix_transpose(matrix_of(call.attribute<Floats>("coefficients"), scores))),
        rho(constant(one_list(call, {"rho"}))) {
    if (vector_count == 0) return;
    vectors = matrix_transpose(matrix_of(call.attribute<Floats>("support_vectors"), vector_count));
    expect_valid(coefficients.extent(0) == vector_count,
                 "its coefficients do not fit its support vectors");
  }

  Tensor features(const Call& call) const {
    return vectors ? similarities(call, float_rows(call), vectors) : float_rows(call);
  }

  Tensor plain_scores(const Call& call) const {
    return matmul(features(call), coefficients) + slice(rho, 0, 0, 1);
  }

  Tensor vectors;
  Tensor coefficients;
  Tensor rho;
};

Tensor regress(const Call& call) {
  const Machine& machine =
      call.once([&] { return Machine(call, call.integer("n_supports", 0), 1); });
  const Tensor scores = machine.plain_scores(call);
  if (flag(call, "one_class")) return where(greater(scores, 0), 1, -1);
  return transformed(scores, transform_of(call));
}

int64_t vector_count(const Call& call) {
  int64_t total = 0;
  for (const int64_t count : list_or_empty<Integers>(call, "vectors_per_class")) {
    expect_valid(count >= 0 && !__builtin_add_overflow(total, count, &total),
                 "its vectors_per_class are out of range");
  }
  return total;
}

/// Each class meets each other in a contest, to which the vectors of both contribute. A vector has
/// a coefficient for each class but its own.
struct Classifier {
  explicit Classifier(const Call& call)
      : labels(class_labels(call)),
        machine(call, vector_count(call), labels.size() - (vector_count(call) > 0 ? 1 : 0)) {
    if (!machine.vectors) return;
    const int64_t classes = labels.size();
    const int64_t contests = classes * (classes - 1) / 2;
    expect_valid(std::ssize(call.attribute<Integers>("vectors_per_class")) == classes &&
                     machine.rho.size() == contests,
                 "its vectors_per_class or its rho do not fit its classes");
    Integers of_first;
    Integers of_second;
    for (int64_t first = 0; first < classes; ++first) {
      for (int64_t second = first + 1; second < classes; ++second) {
        of_first.push_back(first * (classes - 1) + second - 1);
        of_second.push_back(second * (classes - 1) + first);
      }
    }
    first_shares = list_constant(of_first);
    second_shares = list_constant(of_second);

    const auto& a = list_or_empty<Floats>(call, "prob_a");
    const auto& b = list_or_empty<Floats>(call, "prob_b");
    expect_valid(a.size() == b.size() && (a.empty() || std::ssize(a) == contests),
                 "its prob_a and prob_b do not fit its classes");
    if (a.empty()) return;
    slopes = list_constant(a);
    offsets = list_constant(b);
  }

  Tensor margins(const Call& call) const {
    const Tensor features = machine.features(call);
    std::vector<Tensor> by_class;
    for (int64_t first = 0; const int64_t count : call.attribute<Integers>("vectors_per_class")) {
      by_class.push_back(
          matmul(slice(features, 1, first, count), slice(machine.coefficients, 0, first, count)));
      first += count;
    }
    const Tensor shares = concat(by_class, 1);
    return take(shares, first_shares, 1) + take(shares, second_shares, 1) + machine.rho;
  }

  Tensor labels;
  Machine machine;
  Tensor first_shares;
  Tensor second_shares;
  Tensor slopes;
  Tensor offsets;
};

std::vector<Tensor> classify(const Call& call) {
  const Classifier& model = call.once([&] { return Classifier(call); });
  const Transform transform = transform_of(call);
  if (!model.machine.vectors) {
    const Tensor scores = model.machine.plain_scores(call);
    return {take(model.labels, best_classes(scores), 0), transformed(scores, transform)};
  }
  const int64_t classes = model.labels.size();
  const Tensor margins = model.margins(call);
  const Tensor labels = take(model.labels, best_classes(ops::pairwise_wins(margins, classes)), 0);
  if (model.slopes) {
    const Tensor pairwise = sigmoid(-(margins * model.slopes + model.offsets));
    return {labels, transformed(ops::coupled_probabilities(pairwise, classes), transform)};
  }
  return {labels,
          classes == 2 ? score_pairs(margins, transform, false) : transformed(margins, transform)};
}

}  // namespace

Family support_vector_operators() {
  return {{"SVMClassifier", classify}, {"SVMRegressor", regress}};
}

}  // namespace tercel::onnx
