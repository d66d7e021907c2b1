// Operators between maps and tensors.

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/casts.h"
#include "formats/onnx/operators/lists.h"
#include "formats/onnx/operators/ml/families.h"
#include "formats/onnx/operators/ml/scores.h"
#include "ops/vocabulary.h"
#include "tercel/functions.h"

namespace tercel::onnx {
namespace {

const LazyMap& one_map(const Call& call) {
  const LazyMap& map = map_in(call.value(0));
  require(map.values.rank() == 1, "it takes one map, not a sequence of them");
  return map;
}

/// A row of `width` zeros with `values` at `positions`. Those at `width` itself are dropped.
Tensor spread(const Tensor& values, const Tensor& positions, int64_t width) {
  return slice(scatter(full(values.dtype(), {width + 1}, 0), positions, values), 0, 0, width);
}

Tensor cast_map(const Call& call) {
  const auto& [keys, values] = one_map(call);
  const auto dtype = choice<DType>(
      call, "cast_to",
      {{"TO_FLOAT", DType::f32}, {"TO_INT64", DType::i64}, {"TO_STRING", DType::string}});
  const Tensor items = converted(call, values, dtype);
  if (choice<bool>(call, "map_form", {{"DENSE", true}, {"SPARSE", false}})) {
    return as_rows(take(items, argsort(keys, 0, keys.size()), 0));
  }
  const int64_t width = element_count({call.integer("max_map", 1)});
  // A negative key must not count from the end, so it becomes an index that is out of range.
  return as_rows(spread(items, where(less(keys, 0), width + 1, minimum(keys, width)), width));
}

Tensor vectorize_map(const Call& call) {
  const ops::Vocabulary& vocabulary = call.once(
      [&] { return ops::Vocabulary(one_list(call, {"string_vocabulary", "int64_vocabulary"})); });
  const auto& [keys, values] = one_map(call);
  if (keys.size() == 0) return full(values.dtype(), {1, vocabulary.size()}, 0);
  return as_rows(spread(values, vocabulary.positions(keys), vocabulary.size()));
}

LazyValues zip_map(const Call& call) {
  const Tensor& labels = call.once([&] { return class_labels(call); });
  const Tensor scores = as_rows(call.input(0));
  require(scores.extent(1) == labels.size(), "it has {} labels for {} columns", labels.size(),
          scores.extent(1));
  return {LazyMap{labels, scores}};
}

}  // namespace

Family map_operators() {
  return {{"CastMap", cast_map}, {"DictVectorizer", vectorize_map}, {"ZipMap", zip_map}};
}

}  // namespace tercel::onnx
