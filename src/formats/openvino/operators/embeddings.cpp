// Bags of rows from a table, and segments.

#include <limits>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/coded.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

/// The rows that the indices name, times the optional weights in the operand `weights`.
Tensor weighted_rows(const Call& call, int weights) {
  Tensor rows = take_rows(call, call.input(0), indices_input(call, 1));
  if (!call.has_input(weights)) return rows;
  Tensor factors = call.input(weights);
  while (factors.rank() < rows.rank()) factors = expand_dims(factors, -1);
  return rows * factors;
}

bool averages(const Call& call) {
  return mode<bool>(call, "reduction", {{"sum", false}, {"mean", true}});
}

Tensor packed_bags(const Call& call) {
  return averages(call) ? mean(weighted_rows(call, 2), {1}) : sum(weighted_rows(call, 2), {1});
}

/// An empty bag takes the row that the operand `fallback` names, if there is one.
Tensor ragged_bags(const Call& call, const Tensor& bags, int64_t count, int fallback) {
  const Tensor& table = call.input(0);
  const auto total = [&](const Tensor& x) {
    return ops::merge_segments(x, bags, count, Merge::add, scalar(x.dtype(), 0));
  };
  Tensor y = total(weighted_rows(call, fallback + 1));
  const Tensor sizes = ops::along(total(full(DType::i64, bags.shape(), 1)), 0, y);
  if (averages(call)) y = y / cast(maximum(sizes, 1), y.dtype());
  if (!call.has_input(fallback) || integer_input(call, fallback) < 0) return y;
  return where(equal(sizes, 0), ops::select(table, 0, integer_input(call, fallback)), y);
}

Tensor bags_by_offsets(const Call& call) {
  const Tensor& offsets = call.input(2);
  return ragged_bags(call, xp::searchsorted(offsets, iota(call.input(1).size()), true) - 1,
                     offsets.size(), 3);
}

Tensor bags_by_segments(const Call& call) {
  return ragged_bags(call, call.input(2), integer_input(call, 3), 4);
}

Tensor segment_max(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& segments = call.input(1);
  const int64_t count = call.has_input(2)     ? integer_input(call, 2)
                        : segments.size() > 0 ? call.read(max(segments, {0})).to_integers()[0] + 1
                                              : 0;
  const Tensor kept = where(less(segments, count), segments, -1);
  const Tensor lowest =
      scalar(x.dtype(), x.dtype() == DType::f16 ? -65504 : std::numeric_limits<float>::lowest());
  Tensor y = ops::merge_segments(x, kept, count, Merge::maximum, lowest);
  if (mode<bool>(call, "fill_mode", {{"zero", false}, {"lowest", true}})) return y;
  const Tensor is_used = ops::merge_segments(full(DType::i32, kept.shape(), 1), kept, count,
                                             Merge::replace, scalar(DType::i32, 0));
  return where(equal(ops::along(is_used, 0, y), 0), 0, y);
}

}  // namespace

Family embedding_operators() {
  return {
      {"EmbeddingBagOffsets", bags_by_offsets},   {"EmbeddingBagOffsetsSum", bags_by_offsets},
      {"EmbeddingBagPacked", packed_bags},        {"EmbeddingBagPackedSum", packed_bags},
      {"EmbeddingSegmentsSum", bags_by_segments}, {"SegmentMax", segment_max},
  };
}

}  // namespace tercel::openvino
