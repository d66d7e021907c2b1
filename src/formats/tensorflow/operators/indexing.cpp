#include "ops/indexing.h"
#include "core/shapes.h"
#include "formats/common_operators.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/axes.h"
#include "ops/selection.h"
#include "ops/vocabulary.h"

namespace tercel::tensorflow {
namespace {

// A negative index is an error in TensorFlow, and does not count from the end.
Tensor gather(const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t batch_rank = call.integer("batch_dims", 0);
  const int64_t axis = call.has_input(2) ? integer_input(call, 2) : batch_rank;
  return ops::take_batched(x, ops::from_the_start(call.input(1), x.extent(axis)), axis, batch_rank);
}

Tensor gather_points(const Call& call) {
  return ops::take_points(call.input(0), ops::points_from_the_start(call.input(1), call.input(0)),
                          0);
}

template <Merge merge, bool negates = false>
Tensor scatter_into(const Call& call) {
  const Tensor& x = call.input(0);
  return ops::scatter_points(x, ops::points_from_the_start(call.input(1), x),
                             negates ? -call.input(2) : call.input(2), merge);
}

Tensor one_hot(const Call& call) {
  return ops::one_hot(call.input(0), integer_input(call, 1), call.integer("axis", -1),
                      call.input(2), call.input(3));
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

std::vector<Tensor> difference(const Call& call) {
  const Tensor& x = call.input(0);
  const ops::Vocabulary others(call.compute(call.input(1)));
  const Tensor is_own = equal(others.positions(x), static_cast<double>(others.size()));
  const Tensor kept = call.result(ops::nonzero_offsets(call.compute(is_own)));
  return {take(x, kept, 0), cast(kept, type_attribute(call, "out_idx", DType::i32))};
}

Tensor inverse_permutation(const Tensor& order) {
  return cast(argsort(order, 0, order.size()), order.dtype());
}

template <bool with_equal>
Tensor search_sorted(const Call& call) {
  return cast(ops::search_sorted(call.input(0), call.input(1), with_equal),
              type_attribute(call, "out_type", DType::i32));
}

Tensor bucketize(const Call& call) {
  const Tensor bounds = list_constant(call.attribute("boundaries", Floats()));
  const Tensor& x = call.input(0);
  const DType dtype = is_float(x.dtype()) ? x.dtype() : DType::f32;
  return cast(ops::search_sorted(cast(bounds, dtype), cast(x, dtype), true), DType::i32);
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
      {"InvertPermutation", unary<inverse_permutation>},
      {"ListDiff", difference},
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
