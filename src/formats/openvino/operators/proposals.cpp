// The first stage of Faster R-CNN. A point is a last axis of two: x and y, or from TensorFlow y and
// x. Otherwise a box includes the pixel at its far corner.

#include <array>
#include <cmath>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/suppression.h"

namespace tercel::openvino {
namespace {

struct Boxes {
  Tensor near;
  Tensor far;
};

bool is_tensorflows(const Call& call) {
  return mode<bool>(call, "framework", {{"", false}, {"tensorflow", true}});
}

/// The sizes of one cell's anchors, as [anchors, 2].
Tensor anchor_sizes(const Call& call) {
  const auto whole = [&](const Tensor& x) { return is_tensorflows(call) ? x : floor(x + 0.5); };
  const auto list = [&](std::string_view name) {
    return cast(list_constant(numbers(call, name)), DType::f32);
  };
  const Tensor widths = whole(sqrt(std::pow(number(call, "base_size"), 2) / list("ratio")));
  const Tensor sizes = ops::stack(std::array{widths, whole(widths * list("ratio"))}, 1);
  return ops::merge_axes(expand_dims(sizes, 1) * expand_dims(list("scale"), 1), 0, 2);
}

/// The anchors, moved as predicted: [images, height, width, anchors, 2].
Boxes proposed_boxes(const Call& call, const Tensor& limits, double extra) {
  const Tensor deltas = ops::move_axis(cast(call.input(1), DType::f32), 1, -1);
  require(deltas.rank() == 4, "its predictions are no images");
  const auto places = [&](int axis) {
    const Tensor steps =
        ops::positions(deltas, axis) * static_cast<double>(integer(call, "feat_stride"));
    return broadcast_to(cast(steps, DType::f32), {deltas.extent(1), deltas.extent(2), 1});
  };
  const bool swaps = is_tensorflows(call);
  const Tensor centres = ops::stack(std::array{places(swaps ? 1 : 2), places(swaps ? 2 : 1)}, -1) +
                         (swaps ? 0 : number(call, "base_size") / 2);
  const Tensor sizes = anchor_sizes(call);
  Boxes anchors{centres - sizes / 2, centres + sizes / 2};
  const auto inside = [&](const Tensor& x) { return maximum(minimum(x, limits - extra), 0); };
  if (swaps) anchors = {inside(anchors.near), inside(anchors.far)};

  const Tensor moves = ops::split_axis(deltas, 3, sizes.extent(0));
  const Tensor extents = anchors.far - anchors.near;
  const Tensor middle = slice(moves, 4, 0, 2) / number(call, "box_coordinate_scale", 1) * extents +
                        (anchors.near + extents / 2);
  const Tensor reach = exp(slice(moves, 4, 2, 2) / number(call, "box_size_scale", 1)) * extents / 2;
  if (!is_set(call, "clip_before_nms", true)) return {middle - reach, middle + reach};
  return {inside(middle - reach), inside(middle + reach)};
}

/// For each image, rows of its number and four corners, and their scores. -1 follows the last.
std::vector<Tensor> proposal(const Call& call) {
  const double extra = is_tensorflows(call) ? 0 : 1;
  const Tensor info = reshape(cast(call.input(2), DType::f32), {-1});
  const Tensor limits = is_tensorflows(call) ? slice(info, 0, 0, 2) : slice(info, 0, 1, 2, -1);
  const auto [near, far] = proposed_boxes(call, limits, extra);
  const Tensor least =
      ops::flip(slice(info, 0, 2, info.size() == 4 ? 2 : 1), 0) * number(call, "min_size");
  const Tensor is_large = min(cast(less_equal(least, far - near + extra), DType::f32), {-1});
  const Tensor objects =
      ops::move_axis(ops::select(ops::split_axis(call.input(0), 1, 2), 1, 1), 1, -1);
  const Tensor scores = ops::merge_axes(cast(objects, DType::f32) * is_large, 1, 4);
  const auto corners = [&, &first = near](const Tensor& second) {
    return ops::merge_axes(concat(std::array{first, second}, -1), 1, 4);
  };

  const int64_t room = element_count({integer(call, "post_nms_topn")});
  const Array kept = ops::suppress_overlaps(
      call.compute(corners(far + extra)), call.compute(expand_dims(scores, 1)),
      {.most_per_class = room,
       .most_overlap = static_cast<float>(number(call, "nms_thresh")),
       .most_candidates = element_count({integer(call, "pre_nms_topn")}),
       .sorts_corners = false},
      call.threads());
  const int64_t images = scores.extent(0);
  const Array picks = Array::zeros(DType::i64, {element_count({images, room})});
  const Array states = Array::zeros(DType::i8, {picks.size(), 1});  // 1 for a box, -1 for the end
  auto rows = kept.values<const int64_t>();
  for (int64_t image = 0; image < images; ++image) {
    int64_t at = image * room;
    for (; !rows.empty() && rows[0] == image; rows = rows.subspan(3), ++at) {
      picks.values<int64_t>()[at] = image * scores.extent(1) + rows[2];
      states.values<int8_t>()[at] = 1;
    }
    if (at < (image + 1) * room) states.values<int8_t>()[at] = -1;
  }

  const Tensor chosen = call.result(picks);
  const Tensor state = cast(call.result(states), DType::f32);
  const auto picked = [&](const Tensor& x) { return take(ops::merge_axes(x, 0, 2), chosen, 0); };
  Tensor boxes = picked(corners(far));
  if (is_set(call, "clip_after_nms")) boxes = maximum(minimum(boxes, ops::tile(limits, 0, 2)), 0);
  if (is_set(call, "normalize")) boxes = boxes / ops::tile(limits, 0, 2);
  const Tensor is_box = equal(state, 1);
  const Tensor image = cast(expand_dims(ops::repeat(iota(images), 0, room), 1), DType::f32);
  const DType dtype = call.input(0).dtype();
  return {cast(concat(std::array{where(is_box, image, state), where(is_box, boxes, 0)}, 1), dtype),
          cast(where(squeeze(is_box, 1), picked(scores), 0), dtype)};
}

}  // namespace

Family proposal_operators() { return {{"Proposal", proposal}}; }

}  // namespace tercel::openvino
