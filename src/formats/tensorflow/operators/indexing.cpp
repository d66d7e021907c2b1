#include <algorithm>
#include <bit>

#include "core/shapes.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/selection.h"

namespace tercel::tensorflow {
namespace {

// A negative index is an error in TensorFlow, and does not count from the end.
Tensor gather(const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t batch_rank = call.integer("batch_dims", 0);
  const int64_t axis = call.has_input(2) ? integer_input(call, 2) : batch_rank;
  return ops::take_batched(x, ops::from_the_start(call.input(1), x.extent(axis)), axis, batch_rank);
}

Tensor points_in(const Tensor& x, const Tensor& points) {
  if (const auto& shape = x.shape(); !shape.empty())
    return ops::from_the_start(points, std::ranges::max(shape));
  return points;
}

Tensor gather_points(const Call& call) {
  return ops::take_points(call.input(0), points_in(call.input(0), call.input(1)), 0);
}

Tensor scattered(const Tensor& x, const Tensor& points, const Tensor& updates, Merge merge) {
  return ops::scatter_points(x, points_in(x, points), updates, merge);
}

template <Merge merge, bool negates = false>
Tensor scatter_into(const Call& call) {
  return scattered(call.input(0), call.input(1), negates ? -call.input(2) : call.input(2), merge);
}

Tensor scatter_into_zeros(const Call& call) {
  const Tensor& updates = call.input(1);
  const bool are_flags = updates.dtype() == DType::boolean;
  const Tensor numbers = are_flags ? cast(updates, DType::i32) : updates;
  return cast(
      scattered(full(numbers.dtype(), shape_input(call, 2), 0), call.input(0), numbers, Merge::add),
      updates.dtype());
}

Tensor sparse_to_dense(const Call& call) {
  Tensor points = call.input(0);
  while (points.rank() < 2) points = expand_dims(points, -1);
  return scattered(broadcast_to(scalar_input(call, 3), shape_input(call, 1)), points,
                   broadcast_to(call.input(2), {points.extent(0)}), Merge::replace);
}

Tensor one_hot(const Call& call) {
  return ops::one_hot(call.input(0), integer_input(call, 1), call.integer("axis", -1),
                      call.input(2), call.input(3));
}

Tensor coordinates_of_true(const Call& call) {
  return matrix_transpose(call.result(ops::nonzero_coordinates(call.compute(call.input(0)))));
}

std::vector<Tensor> unique(const Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() == 1, "it takes a list");
  const ops::Distinct distinct = ops::distinct_rows(call.compute(expand_dims(x, 1)), false);
  const DType dtype = type_attribute(call, "out_idx", DType::i32);
  return {take(x, call.result(distinct.firsts), 0), cast(call.result(distinct.inverse), dtype),
          cast(call.result(distinct.counts), dtype)};
}

std::vector<Tensor> partition(const Call& call) {
  const int rank = call.input(1).rank();
  const Tensor rows = ops::merge_axes(call.input(0), 0, rank);
  std::vector<Integers> members(count_attribute(call, "num_partitions"));
  require(rows.extent(0) == call.input(1).size(), "each row needs a partition");
  for (int64_t row = 0; const int64_t part : call.compute(call.input(1)).to_integers()) {
    require(part >= 0 && part < std::ssize(members), "there is no partition {}", part);
    members[part].push_back(row++);
  }
  std::vector<Tensor> parts;
  parts.reserve(members.size());
  for (const Integers& each : members)
    parts.push_back(take(rows, call.result(Array::of({std::ssize(each)}, each)), 0));
  return parts;
}

Tensor stitch(const Call& call) {
  const int count = call.input_count() / 2;
  std::vector<Tensor> places;
  std::vector<Tensor> rows;
  for (int i = 0; i < count; ++i) {
    places.push_back(ops::merge_axes(call.input(i), 0, call.input(i).rank()));
    rows.push_back(ops::merge_axes(call.input(count + i), 0, call.input(i).rank()));
  }
  const Tensor indices = concat(places, 0);
  const Tensor updates = concat(rows, 0);
  Shape shape = updates.shape();
  shape[0] = indices.size() == 0
                 ? 0
                 : call.compute(max(cast(indices, DType::i32), {0})).to_integers()[0] + 1;
  return scatter(broadcast_to(ops::zero_of(updates.dtype()), shape),
                 ops::from_the_start(indices, shape[0]), updates);
}

/// How many of the sorted `bounds` [..., n] are below each of `values` [..., m], or not above it.
Tensor count_passed(const Tensor& bounds, const Tensor& values, bool with_equal) {
  const int64_t count = bounds.extent(-1);
  Tensor passed = full(DType::i64, values.shape(), 0);
  for (auto step = std::bit_floor<uint64_t>(count); step > 0; step /= 2) {
    const Tensor further = minimum(passed + static_cast<double>(step), static_cast<double>(count));
    const Tensor last = ops::take_batched(bounds, further - 1, -1, bounds.rank() - 1);
    passed = with_equal ? where(less(values, last), passed, further)
                        : where(less(last, values), further, passed);
  }
  return passed;
}

template <bool with_equal>
Tensor search_sorted(const Call& call) {
  return cast(count_passed(call.input(0), call.input(1), with_equal),
              type_attribute(call, "out_type", DType::i32));
}

Tensor bucketize(const Call& call) {
  const Tensor bounds = list_constant(call.attribute("boundaries", Floats()));
  const Tensor& x = call.input(0);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::f32;
  return cast(count_passed(cast(bounds, dtype), cast(x, dtype), true), DType::i32);
}

}  // namespace

Family indexing_operators() {
  return {
      {"Bucketize", bucketize},
      {"DynamicPartition", partition},
      {"DynamicStitch", stitch},
      {"Gather", gather},
      {"GatherNd", gather_points},
      {"GatherV2", gather},
      {"LowerBound", search_sorted<false>},
      {"OneHot", one_hot},
      {"ParallelDynamicStitch", stitch},
      {"ResourceGather", gather},
      {"ResourceGatherNd", gather_points},
      {"ScatterNd", scatter_into_zeros},
      {"SparseToDense", sparse_to_dense},
      {"TensorScatterAdd", scatter_into<Merge::add>},
      {"TensorScatterMax", scatter_into<Merge::maximum>},
      {"TensorScatterMin", scatter_into<Merge::minimum>},
      {"TensorScatterSub", scatter_into<Merge::add, true>},
      {"TensorScatterUpdate", scatter_into<Merge::replace>},
      {"Unique", unique},
      {"UniqueWithCounts", unique},
      {"UpperBound", search_sorted<true>},
      {"Where", coordinates_of_true},
  };
}

}  // namespace tercel::tensorflow
