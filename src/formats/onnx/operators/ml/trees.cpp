#include <algorithm>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "formats/onnx/operators/ml/scores.h"
#include "formats/onnx/operators/ml/tree_attributes.h"

namespace tercel::onnx {
namespace {

/// In the order of TreeEnsemble's codes.
enum class Aggregate : uint8_t { average, sum, min, max };

class Ensemble {
 public:
  Ensemble(ops::Trees trees, int64_t targets, Aggregate aggregate, const std::vector<double>& base)
      : divisor_(aggregate == Aggregate::average ? std::ssize(trees.roots) : 1),
        forest_(forest_of(std::move(trees), targets, aggregate)) {
    if (base.empty()) return;
    expect_valid(std::ssize(base) == targets, "it does not have a base value for each score");
    base_ = list_constant(base);
  }

  Tensor scores(const Tensor& x, DType dtype) const {
    Tensor votes = forest_.votes(as_rows(x));
    if (divisor_ > 1) votes = votes / divisor_;
    return cast(base_ ? votes + base_ : votes, dtype);
  }

 private:
  static ops::Forest forest_of(ops::Trees trees, int64_t targets, Aggregate aggregate) {
    expect_valid(targets > 0, "its n_targets is not positive");
    trees.targets = targets;
    if (aggregate == Aggregate::min) trees.merge = Merge::minimum;
    if (aggregate == Aggregate::max) trees.merge = Merge::maximum;
    return ops::Forest(trees);
  }

  int64_t divisor_;
  ops::Forest forest_;
  Tensor base_;
};

template <class Enum>
Enum coded_choice(const Call& call, std::string_view name, Enum fallback, Enum last) {
  const int64_t code = call.integer(name, static_cast<int64_t>(fallback));
  if (code < 0 || code > static_cast<int64_t>(last)) {
    fail(ErrorCode::unsupported, "{} {} is not supported", name, code);
  }
  return static_cast<Enum>(code);
}

Tensor ensemble(const Call& call) {
  const Ensemble& trees = call.once([&] {
    return Ensemble(read_indexed_trees(call), call.attribute<int64_t>("n_targets"),
                    coded_choice(call, "aggregate_function", Aggregate::sum, Aggregate::max), {});
  });
  const Tensor& x = call.input(0);
  const auto transform = coded_choice(call, "post_transform", Transform::none, Transform::probit);
  const Tensor scores = trees.scores(x, x.dtype() == DType::f64 ? DType::f64 : DType::f32);
  return cast(transformed(scores, transform), x.dtype());
}

Tensor regress(const Call& call) {
  const Ensemble& trees = call.once([&] {
    const auto aggregate = choice<Aggregate>(call, "aggregate_function",
                                             {{"SUM", Aggregate::sum},
                                              {"AVERAGE", Aggregate::average},
                                              {"MIN", Aggregate::min},
                                              {"MAX", Aggregate::max}});
    return Ensemble(read_numbered_trees(call, "target"), call.attribute<int64_t>("n_targets"),
                    aggregate, numbers_of(call, "base_values"));
  });
  return transformed(trees.scores(call.input(0), DType::f32), transform_of(call));
}

struct Classifier {
  Tensor labels;
  Ensemble trees;
  bool has_negative_votes;
};

/// Converters give two classes one score, which is the second class's whichever it is listed for.
Classifier read_classifier(const Call& call) {
  const Tensor labels = class_labels(call);
  ops::Trees trees = read_numbered_trees(call, "class");
  std::vector<double> base = numbers_of(call, "base_values");
  const auto all_vote_for = [&](int64_t target) {
    return std::ranges::count(trees.votes, target, &ops::Trees::Vote::target) ==
           std::ssize(trees.votes);
  };
  const bool has_one_score = labels.size() == 2 && (all_vote_for(0) || all_vote_for(1));
  if (has_one_score && base.size() == 2) base = {base[all_vote_for(0) ? 0 : 1]};
  if (!has_one_score && base.size() == 1) base.resize(labels.size());
  bool has_negative_votes = false;
  for (auto& [target, weight] : trees.votes) {
    if (has_one_score) target = 0;
    has_negative_votes |= weight < 0;
  }
  return {labels,
          Ensemble(std::move(trees), has_one_score ? 1 : labels.size(), Aggregate::sum, base),
          has_negative_votes};
}

std::vector<Tensor> classify(const Call& call) {
  const auto& [labels, trees, has_negative_votes] =
      call.once([&] { return read_classifier(call); });
  const Tensor scores = trees.scores(call.input(0), DType::f32);
  const Transform transform = transform_of(call);
  if (scores.extent(1) == labels.size()) {
    return {take(labels, best_classes(scores), 0), transformed(scores, transform)};
  }
  const bool is_probability =
      transform == Transform::probit || (transform == Transform::none && !has_negative_votes);
  return {take(labels, classes_above(scores, is_probability ? 0.5 : 0), 0),
          score_pairs(scores, transform, is_probability)};
}

}  // namespace

Family tree_operators() {
  return {
      {"TreeEnsemble", ensemble},
      {"TreeEnsembleClassifier", classify},
      {"TreeEnsembleRegressor", regress},
  };
}

}  // namespace tercel::onnx
