// Operators that pick, fill in and scale features.

#include <cmath>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "formats/onnx/operators/ml/scores.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

/// A list with one value for all features or one for each, in the type of `x`.
Tensor per_feature(const Tensor& values, const Tensor& x) {
  if (values.size() == 1) return cast(reshape(values, {}), x.dtype());
  require(x.rank() > 0 && x.extent(-1) == values.size(), "it takes {} features, not {}",
          values.size(), x.shape());
  return cast(values, x.dtype());
}

Tensor extract_features(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  return take(x.rank() == 1 ? as_rows(x) : x, reshape(indices, {indices.size()}), -1);
}

Tensor binarize(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor numbers = is_float(x.dtype()) ? x : cast(x, DType::f64);
  return cast(greater(numbers, call.attribute("threshold", 0.0F)), x.dtype());
}

/// Each operand is cropped or padded to its width.
Tensor join_features(const Call& call) {
  const auto& widths = call.attribute<Integers>("inputdimensions");
  expect_valid(std::ssize(widths) == call.input_count(), "it does not have a width for each input");
  std::vector<Tensor> parts;
  for (int index = 0; index < call.input_count(); ++index) {
    const Tensor& x = call.input(index);
    const Tensor rows = as_rows(x.rank() > 2 ? ops::merge_axes(x, 1, x.rank()) : x);
    expect_valid(widths[index] >= 0, "one of its widths is negative");
    parts.push_back(ops::pad_axis(cast(rows, DType::f32), 1, 0, widths[index] - rows.extent(1), 0));
  }
  return concat(parts, 1);
}

Tensor impute(const Call& call) {
  const Tensor& values = call.once(
      [&] { return constant(one_list(call, {"imputed_value_floats", "imputed_value_int64s"})); });
  const Tensor& x = call.input(0);
  require(is_float(x.dtype()) == is_float(values.dtype()), "cannot fill {} in with {}", x.dtype(),
          values.dtype());
  const float gap = call.attribute("replaced_value_float", 0.0F);
  const Tensor whole_gap =
      constant(Array::of<int64_t>({}, {call.integer("replaced_value_int64", 0)}));
  const Tensor is_gap = !is_float(x.dtype()) ? equal(cast(x, DType::i64), whole_gap)
                        : std::isnan(gap)    ? isnan(x)
                                             : equal(x, gap);
  return where(is_gap, per_feature(values, x), x);
}

Tensor normalize_rows(const Call& call) {
  using Norm = Tensor (*)(const Tensor&);
  const auto norm_of =
      choice<Norm>(call, "norm",
                   {{"MAX", [](const Tensor& x) { return max(x, {-1}, true); }},
                    {"L1", [](const Tensor& x) { return sum(abs(x), {-1}, true); }},
                    {"L2", [](const Tensor& x) { return sqrt(sum(x * x, {-1}, true)); }}});
  const Tensor x = cast(call.input(0), DType::f32);
  const Tensor norm = norm_of(x);
  return x / where(equal(norm, 0), 1, norm);
}

Tensor scale(const Call& call) {
  const auto& [offsets, scales] = call.once([&] {
    const auto list_or = [&](std::string_view name, float neutral) {
      const auto& values = list_or_empty<Floats>(call, name);
      return list_constant(values.empty() ? Floats{neutral} : values);
    };
    return std::pair(list_or("offset", 0), list_or("scale", 1));
  });
  const Tensor& given = call.input(0);
  const Tensor x = given.dtype() == DType::f64 ? given : cast(given, DType::f32);
  return cast((x - per_feature(offsets, x)) * per_feature(scales, x), DType::f32);
}

}  // namespace

Family preprocessing_operators() {
  return {
      {"ArrayFeatureExtractor", extract_features},
      {"Binarizer", binarize},
      {"FeatureVectorizer", join_features},
      {"Imputer", impute},
      {"Normalizer", normalize_rows},
      {"Scaler", scale},
  };
}

}  // namespace tercel::onnx
