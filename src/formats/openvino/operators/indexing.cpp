#include "ops/indexing.h"
#include "arrays/types.h"
#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/coded.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/selection.h"
#include "tercel/array_api.h"

namespace tercel::openvino {
namespace {

Tensor gather(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = resolve_axis(integer_input(call, 2), x.rank());
  const int64_t batch_rank = integer(call, "batch_dims", 0);
  if (axis == 0 && batch_rank == 0) return take_rows(call, x, indices_input(call, 1));
  return ops::take_batched(x, indices_input(call, 1), axis, batch_rank);
}

Tensor gather_elements(const Call& call) {
  return ops::take_along_axis(call.input(0), indices_input(call, 1), integer(call, "axis"));
}

Tensor gather_nd(const Call& call) {
  const int64_t batch_rank = integer(call, "batch_dims", 0);
  const Tensor y = ops::take_points(call.input(0), indices_input(call, 1), batch_rank);
  return call.version() < 8 && batch_rank > 1 ? ops::merge_axes(y, 0, static_cast<int>(batch_rank))
                                              : y;
}

Tensor scatter_update(const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = resolve_axis(integer_input(call, 3), x.rank());
  const Tensor indices = indices_input(call, 1);
  const Tensor list = reshape(indices, {indices.size()});
  const Tensor updates = reshape(call.input(2), take(x, list, axis).shape());
  return ops::move_axis(scatter(ops::move_axis(x, axis, 0), list, ops::move_axis(updates, axis, 0)),
                        0, axis);
}

Merge merge_of(const Call& call) {
  using enum Merge;
  return mode<Merge>(call, "reduction",
                     {{"none", replace},
                      {"copy", replace},
                      {"sum", add},
                      {"sub", add},
                      {"mean", add},
                      {"prod", multiply},
                      {"min", minimum},
                      {"max", maximum}});
}

Tensor scatter_nd(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor points = indices_input(call, 1);
  const Tensor updates = reshape(call.input(2), ops::take_points(x, points, 0).shape());
  return ops::scatter_points(x, points, word(call, "reduction") == "sub" ? -updates : updates,
                             merge_of(call));
}

Tensor scatter_elements(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& updates = call.input(2);
  const Merge merge = merge_of(call);
  const auto put = [&](const Tensor& base, const Tensor& values, Merge how) {
    return ops::scatter_along_axis(base, indices_input(call, 1), values, integer_input(call, 3),
                                   how);
  };
  const auto filled = [](const Tensor& like, double value) {
    return full(like.dtype(), like.shape(), value);
  };
  Tensor start = x;
  const bool counts_original = is_set(call, "use_init_val", true);
  if (!counts_original) {
    // Any one of the updates can start a minimum or a maximum.
    const bool accumulates = merge == Merge::add || merge == Merge::multiply;
    start = put(x, accumulates ? filled(updates, merge == Merge::add ? 0 : 1) : updates,
                Merge::replace);
  }
  Tensor y = put(start, updates, merge);
  if (word(call, "reduction") != "mean") return y;
  const Tensor counts =
      maximum(put(filled(x, counts_original ? 1 : 0), filled(updates, 1), Merge::add), 1);
  return is_float(x.dtype()) ? y / counts : xp::floor_divide(y, counts);
}

Tensor non_zero(const Call& call) {
  const Tensor& x = call.input(0);
  const Array coordinates =
      ops::nonzero_coordinates(call.compute(x.rank() == 0 ? reshape(x, {1}) : x));
  return cast(call.result(coordinates), element_type(call, "output_type", DType::i64));
}

std::vector<Tensor> unique(const Call& call) {
  const Tensor x =
      call.has_input(1) ? call.input(0) : reshape(call.input(0), {call.input(0).size()});
  const int64_t axis = call.has_input(1) ? integer_input(call, 1) : 0;
  const Tensor rows = ops::merge_axes(ops::move_axis(x, axis, 0), 1, x.rank());
  const ops::Distinct distinct =
      ops::distinct_rows(call.compute(rows), is_set(call, "sorted", true));
  const Tensor firsts = call.result(distinct.firsts);
  const DType index_type = element_type(call, "index_element_type", DType::i64);
  return {take(x, firsts, axis), cast(firsts, index_type),
          cast(call.result(distinct.inverse), index_type),
          cast(call.result(distinct.counts), element_type(call, "count_element_type", DType::i64))};
}

Tensor bucketize(const Call& call) {
  const auto [bounds, values] = xp::promoted(call.input(1), call.input(0));
  const Tensor buckets =
      ops::search_sorted(bounds, values, !is_set(call, "with_right_bound", true));
  return cast(buckets, element_type(call, "output_type", DType::i64));
}

Tensor search_sorted(const Call& call) {
  return cast(ops::search_sorted(call.input(0), call.input(1), is_set(call, "right_mode")),
              element_type(call, "output_type", DType::i64));
}

}  // namespace

Family indexing_operators() {
  return {
      {"Bucketize", bucketize},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"NonZero", non_zero},
      {"ScatterElementsUpdate", scatter_elements},
      {"ScatterNDUpdate", scatter_nd},
      {"ScatterUpdate", scatter_update},
      {"SearchSorted", search_sorted},
      {"Unique", unique},
  };
}

}  // namespace tercel::openvino
