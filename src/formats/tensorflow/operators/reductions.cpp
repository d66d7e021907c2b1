#include <limits>

#include "core/shapes.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/indexing.h"
#include "ops/normalization.h"
#include "ops/reductions.h"

namespace tercel::tensorflow {
namespace {

template <Tensor (*function)(const Tensor&, const Axes&, bool)>
Tensor reduce(const Call& call) {
  const Tensor& x = call.input(0);
  return function(x, distinct_axes(call.integers(1), x.rank()), flag(call, "keep_dims"));
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, bool keepdims) {
  return ops::norm(x, 2, axes, keepdims);
}

Tensor half_sum_of_squares(const Tensor& x) { return sum(x * x, axis_range(0, x.rank())) / 2; }

template <bool largest>
Tensor position_of_extreme(const Call& call) {
  const int64_t axis = integer_input(call, 1);
  return cast(squeeze(ops::position_of_extreme(call.input(0), axis, largest), axis),
              type_attribute(call, "output_type", DType::i64));
}

std::vector<Tensor> top_k(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor positions = argsort(
      x, -1, call.has_input(1) ? integer_input(call, 1) : call.attribute<int64_t>("k"), true);
  return {ops::take_along_axis(x, positions, -1),
          cast(positions, type_attribute(call, "index_type", DType::i32))};
}

template <Tensor (*function)(const Tensor&, int64_t, const ops::Running&)>
Tensor running(const Call& call) {
  return function(call.input(0), integer_input(call, 1),
                  {.exclusive = flag(call, "exclusive"), .reverse = flag(call, "reverse")});
}

template <Merge merge>
Tensor unsorted_segments(const Call& call) {
  const Tensor& x = call.input(0);
  return ops::merge_segments(x, call.input(1), integer_input(call, 2), merge);
}

/// Segments whose numbers rise. One that has no rows is 0, or 1 in a product.
class SortedSegments {
 public:
  SortedSegments(const Call& call, int input) : segments_(call.input(input)) {
    const Tensor last =
        segments_.size() == 0 ? Tensor() : ops::select(segments_, 0, segments_.extent(0) - 1);
    count_ = call.has_input(input + 1) ? integer_input(call, input + 1)
             : last                    ? std::min<int64_t>(call.compute(last).to_integers()[0],
                                                           std::numeric_limits<int32_t>::max()) +
                                             1
                                       : 0;
  }

  Tensor merged(const Tensor& x, Merge merge) const {
    const Tensor y = ops::merge_segments(x, segments_, count_, merge);
    return merge == Merge::add || merge == Merge::multiply ? y : where(equal(sizes(y), 0), 0, y);
  }

  Tensor average(const Tensor& x, bool by_root) const {
    const Tensor totals = merged(x, Merge::add);
    const Tensor counts = cast(maximum(sizes(totals), 1), x.dtype());
    return totals / (by_root ? sqrt(counts) : counts);
  }

 private:
  Tensor sizes(const Tensor& result) const {
    return ops::along(merged(full(DType::i64, segments_.shape(), 1), Merge::add), 0, result);
  }

  Tensor segments_;
  int64_t count_;
};

template <Merge merge>
Tensor sorted_segments(const Call& call) {
  return SortedSegments(call, 1).merged(call.input(0), merge);
}

Tensor segment_mean(const Call& call) {
  return SortedSegments(call, 1).average(call.input(0), false);
}

Tensor chosen_rows(const Call& call) {
  return take(call.input(0), ops::from_the_start(call.input(1), call.input(0).extent(0)), 0);
}

Tensor sparse_sum(const Call& call) {
  return SortedSegments(call, 2).merged(chosen_rows(call), Merge::add);
}

template <bool by_root>
Tensor sparse_average(const Call& call) {
  return SortedSegments(call, 2).average(chosen_rows(call), by_root);
}

/// Of a list, or of each row of a matrix. A value that is past the last bin is dropped.
Tensor count_in_bins(const Call& call, const Tensor& values) {
  const int64_t bins = integer_input(call, 1);
  const Tensor& weights = call.input(2);
  const Tensor places = cast(values, DType::i64);
  const Shape rows = places.shape().range(0, places.rank() == 2 ? 1 : 0);
  Shape shape = rows;
  shape.push_back(bins);
  const int64_t count = element_count(shape);
  const Tensor starts =
      rows.empty() ? scalar(DType::i64, 0) : ops::positions(places, 0) * static_cast<double>(bins);
  const Tensor segments =
      where(less(places, static_cast<double>(bins)),
            starts + where(less(places, 0), static_cast<double>(count), places), -1);
  const bool only_marks = flag(call, "binary_output");
  const Tensor amounts = only_marks || weights.size() == 0
                             ? full(weights.dtype(), places.shape(), 1)
                             : reshape(weights, places.shape());
  return reshape(
      ops::merge_segments(amounts, segments, count, only_marks ? Merge::maximum : Merge::add,
                          scalar(weights.dtype(), 0)),
      shape);
}

Tensor count_all(const Call& call) {
  return count_in_bins(call, reshape(call.input(0), {call.input(0).size()}));
}
Tensor count_by_row(const Call& call) { return count_in_bins(call, call.input(0)); }

}  // namespace

Family reduction_operators() {
  return {
      {"All", reduce<min>},
      {"Any", reduce<max>},
      {"ArgMax", position_of_extreme<true>},
      {"ArgMin", position_of_extreme<false>},
      {"Bincount", count_all},
      {"Cumprod", running<ops::running_product>},
      {"Cumsum", running<ops::running_sum>},
      {"DenseBincount", count_by_row},
      {"EuclideanNorm", reduce<euclidean_norm>},
      {"L2Loss", unary<half_sum_of_squares>},
      {"Max", reduce<max>},
      {"Mean", reduce<mean>},
      {"Min", reduce<min>},
      {"Prod", reduce<prod>},
      {"SegmentMax", sorted_segments<Merge::maximum>},
      {"SegmentMean", segment_mean},
      {"SegmentMin", sorted_segments<Merge::minimum>},
      {"SegmentProd", sorted_segments<Merge::multiply>},
      {"SegmentSum", sorted_segments<Merge::add>},
      {"SparseSegmentMean", sparse_average<false>},
      {"SparseSegmentSqrtN", sparse_average<true>},
      {"SparseSegmentSum", sparse_sum},
      {"Sum", reduce<sum>},
      {"TopK", top_k},
      {"TopKV2", top_k},
      {"UnsortedSegmentMax", unsorted_segments<Merge::maximum>},
      {"UnsortedSegmentMin", unsorted_segments<Merge::minimum>},
      {"UnsortedSegmentProd", unsorted_segments<Merge::multiply>},
      {"UnsortedSegmentSum", unsorted_segments<Merge::add>},
  };
}

}  // namespace tercel::tensorflow
