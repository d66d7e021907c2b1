#include "formats/pytorch/operators/common.h"
#include "ops/indexing.h"
#include "ops/reductions.h"
#include "ops/selection.h"
#include "ops/suppression.h"

namespace tercel::pytorch {
namespace {

/// The elements at `positions` along the axis, and those.
Tensors picked(Args a, int axis, const Tensor& positions, bool keeps_axis) {
  Tensors results{ops::take_along_axis(with_an_axis(a.self()), positions, axis), positions};
  if (!keeps_axis || a.self().rank() == 0) {
    for (Tensor& x : results) x = squeeze(x, axis);
  }
  return results;
}

template <bool largest>
Tensors extreme(Args a) {
  const Tensor x = with_an_axis(a.self());
  const int axis = a.axis();
  const bool keeps_axis = a.flag("keepdim") && a.self().rank() > 0;
  return {(largest ? xp::max : xp::min)(x, Axes{axis}, keeps_axis),
          (largest ? xp::argmax : xp::argmin)(x, axis, keeps_axis)};
}

template <Tensor (*function)(const Tensor&, std::optional<int64_t>, bool)>
Tensor position_of(Args a) {
  return function(a.self(), a.self().rank() > 0 ? a.optional_integer("dim") : std::nullopt,
                  a.flag("keepdim"));
}

Tensors sort(Args a) {
  const int axis = a.axis("dim", -1);
  return picked(a, axis, xp::argsort(with_an_axis(a.self()), axis, a.flag("descending")), true);
}

Tensors top(Args a) {
  const int axis = a.axis("dim", -1);
  return picked(a, axis,
                argsort(with_an_axis(a.self()), axis, a.integer("k"), a.flag("largest", true)),
                true);
}

Tensors kth_smallest(Args a) {
  const int axis = a.axis("dim", -1);
  const Tensor order = argsort(with_an_axis(a.self()), axis, a.integer("k"));
  return picked(a, axis, slice(order, axis, order.extent(axis) - 1, 1), a.flag("keepdim"));
}

/// Of the lower of the two middle elements, or of the first NaN.
Tensor median_position(const Tensor& x, int axis) {
  const Tensor middle = slice(xp::argsort(x, axis), axis, (x.extent(axis) - 1) / 2, 1);
  return where(xp::any(isnan(x), Axes{axis}, true), ops::position_of_extreme(x, axis, true),
               middle);
}

Tensors median(Args a) {
  return picked(a, a.axis(), median_position(with_an_axis(a.self()), a.axis()), a.flag("keepdim"));
}

Tensor median_of_all(Args a) {
  const Tensor x = flattened(a.self());
  return reshape(take(x, median_position(x, 0), 0), {});
}

Tensor search(Args a) {
  const DType dtype = a.common_type({"sorted_sequence", "self"});
  Tensor list = a.as(dtype, "sorted_sequence");
  if (a.has("sorter")) list = ops::take_along_axis(list, a.tensor("sorter"), -1);
  const Tensor sought = a.as(dtype, "self");
  const bool right = a.flag("right") || a.text("side") == "right";
  const auto passed = right ? less_equal : less;
  const Tensor places =
      list.rank() == 1 ? xp::searchsorted(list, sought, right)
                       : xp::sum(passed(expand_dims(list, -2), expand_dims(sought, -1)), Axes{-1});
  return cast(places, a.flag("out_int32") ? DType::i32 : DType::i64);
}

Tensor is_among(Args a) {
  const auto [elements, set] = a.pair();
  const Tensor found = xp::isin(elements, set);
  return a.flag("invert") ? logical_not(found) : found;
}

Tensors unique(Args a) {
  const Tensor x = a.has("dim") ? ops::move_axis(a.self(), a.axis(), 0) : flattened(a.self());
  const Call& call = a.call();
  const ops::Distinct distinct =
      ops::distinct_rows(call.compute(ops::merge_axes(x, 1, x.rank())), true);
  const Tensor values = take(x, call.result(distinct.firsts), 0);
  const Tensor inverse = call.result(distinct.inverse);
  if (a.has("dim"))
    return {ops::move_axis(values, 0, a.axis()), inverse, call.result(distinct.counts)};
  return {values, reshape(inverse, a.self().shape()), call.result(distinct.counts)};
}

Tensors unique_neighbours(Args a) {
  const Tensor x = a.has("dim") ? ops::move_axis(a.self(), a.axis(), 0) : flattened(a.self());
  const Tensor rows = ops::merge_axes(x, 1, x.rank());
  const Tensor changes = xp::any(xp::not_equal(rows, xp::roll(rows, {1}, Axes{0})), Axes{1});
  const Tensor begins = bitwise_or(changes, equal(iota(x.extent(0)), 0));
  const Tensor firsts = a.call().result(ops::nonzero_offsets(a.call().compute(begins)));
  const Tensor values = take(x, firsts, 0);
  const Tensor inverse = xp::cumulative_sum(begins) - 1;
  const Tensor counts = xp::diff(ops::pad_axis(firsts, 0, 0, 1, integer_constant(x.extent(0))));
  if (a.has("dim")) return {ops::move_axis(values, 0, a.axis()), inverse, counts};
  return {values, reshape(inverse, a.self().shape()), counts};
}

Tensor count_by_bin(Args a) {
  const Tensor x = a.as(DType::i64, "self");
  const int64_t largest = x.size() > 0 ? a.call().read(xp::max(x)).to_integers()[0] : -1;
  const int64_t bins = std::max(std::min(largest, INT64_MAX - 1) + 1, a.integer("minlength", 0));
  Tensor weights = a.has("weights") ? a.tensor("weights") : full(DType::i64, x.shape(), 1);
  if (a.has("weights") && weights.dtype() != DType::f32) weights = cast(weights, DType::f64);
  return scatter(full(weights.dtype(), {bins}, 0), ops::from_the_start(x, bins), weights,
                 Merge::add);
}

Tensor suppress(Args a) {
  const Tensor boxes = expand_dims(a.as(DType::f32, "dets"), 0);
  const Tensor scores = reshape(a.as(DType::f32, "scores"), {1, 1, boxes.extent(1)});
  const ops::Suppression options{.most_per_class = scores.size(),
                                 .most_overlap = static_cast<float>(a.real("iou_threshold"))};
  const Call& call = a.call();
  const Array rows =
      ops::suppress_overlaps(call.compute(boxes), call.compute(scores), options, call.threads());
  return ops::select(call.result(rows), 1, 2);
}

}  // namespace

Rows sorting_rows() {
  constexpr std::string_view order = "self, dim, descending, stable";
  return {
      {"max", "self, dim:int, keepdim", extreme<true>, Gives::pair},
      {"min", "self, dim:int, keepdim", extreme<false>, Gives::pair},
      {"argmax", "self, dim, keepdim", position_of<xp::argmax>},
      {"argmin", "self, dim, keepdim", position_of<xp::argmin>},
      {"sort", order, sort, Gives::pair},
      {"argsort", order, [](Args a) { return sort(a)[1]; }},
      {"msort", "self",
       [](Args a) { return a.self().rank() > 0 ? xp::sort(a.self(), 0) : a.self(); }},
      {"topk", "self, k, dim, largest, sorted", top, Gives::pair},
      {"kthvalue", "self, k, dim, keepdim", kth_smallest, Gives::pair},
      {"median", "self", median_of_all},
      {"median", "self, dim, keepdim", median, Gives::pair},
      {"searchsorted", "sorted_sequence, self, out_int32, right, side, sorter", search},
      {"bucketize", "self, sorted_sequence, out_int32, right", search},
      {"isin", "self, other, assume_unique, invert", is_among},
      {"_unique", "self, sorted, return_inverse", unique, Gives::pair},
      {"_unique2", "self, sorted, return_inverse, return_counts", unique, Gives::triple},
      {"unique_dim", "self, dim, sorted, return_inverse, return_counts", unique, Gives::triple},
      {"unique_consecutive", "self, return_inverse, return_counts, dim", unique_neighbours,
       Gives::triple},
      {"bincount", "self, weights, minlength", count_by_bin},
      {"torchvision.nms", "dets, scores, iou_threshold", suppress},
  };
}

}  // namespace tercel::pytorch
