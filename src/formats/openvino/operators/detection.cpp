#include <array>
#include <cmath>
#include <numeric>

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/suppression.h"

namespace tercel::openvino {
namespace {

/// A box that suppression has kept.
struct Kept {
  int64_t image;
  int64_t label;
  int64_t box;
  float score;
};

/// `boxes` is [images, count, 4] or [images * classes, count, 4], and `scores` [images, classes,
/// count].
std::vector<Kept> suppress(const Call& call, const Array& boxes, const Array& scores,
                           const ops::Suppression& options) {
  require(scores.rank() == 3 && boxes.rank() == 3, "boxes and scores have three axes");
  const int64_t classes = scores.shape()[1];
  const int64_t count = scores.shape()[2];
  if (scores.size() == 0) return {};
  const int64_t sharing = boxes.shape()[0] == scores.shape()[0] ? classes : 1;
  const Array rows = ops::suppress_overlaps(
      boxes, scores.reshaped({scores.size() / count / sharing, sharing, count}), options,
      call.threads());
  std::vector<Kept> kept;
  for (auto row = rows.values<const int64_t>(); !row.empty(); row = row.subspan(3)) {
    const int64_t list = row[0] * sharing + row[1];
    kept.push_back({list / classes, list % classes, row[2],
                    scores.values<const float>()[list * count + row[2]]});
  }
  return kept;
}

Array floats(const Call& call, const Tensor& x) { return call.compute(cast(x, DType::f32)); }

std::vector<Tensor> non_max_suppression(const Call& call) {
  const auto setting = [&](int input) {
    return call.has_input(input) && call.input(input).size() > 0
               ? call.compute(call.input(input)).to_doubles()[0]
               : 0;
  };
  if (setting(5) != 0) fail(ErrorCode::unsupported, "Tercel lacks soft suppression");
  const Array scores = floats(call, call.input(1));
  const auto overlap = static_cast<float>(setting(3));
  // Here an overlap that just reaches the threshold suppresses a box.
  const ops::Suppression options{
      .centered = mode<bool>(call, "box_encoding", {{"corner", false}, {"center", true}}),
      .most_per_class = static_cast<int64_t>(std::clamp(setting(2), 0.0, overlap > 0 ? 1e18 : 1)),
      .most_overlap = std::nextafter(overlap, 0.0F),
      .least_score = static_cast<float>(setting(4))};
  std::vector<Kept> kept = suppress(call, floats(call, call.input(0)), scores, options);
  if (is_set(call, "sort_result_descending", true))
    std::ranges::stable_sort(kept, std::greater(), &Kept::score);

  std::vector<int64_t> indices;
  std::vector<float> scored;
  for (const auto& [image, label, box, score] : kept) {
    indices.insert(indices.end(), {image, label, box});
    scored.insert(scored.end(), {static_cast<float>(image), static_cast<float>(label), score});
  }
  const int64_t count = std::ssize(kept);
  const DType dtype = element_type(call, "output_type", DType::i64);
  return {cast(call.result(Array::of({count, 3}, indices)), dtype),
          call.result(Array::of({count, 3}, scored)),
          cast(call.result(Array::of<int64_t>({1}, {count})), dtype)};
}

/// The corners of `priors` [images, 1, count, 4], moved by the predictions in the operand `input`.
Tensor decoded_boxes(const Call& call, const Tensor& priors, const Tensor& variances, int input) {
  const Tensor& flat = call.input(input);
  Tensor moves =
      swap_axes(reshape(cast(flat, DType::f32), {flat.extent(0), priors.extent(2), -1, 4}), 1, 2);
  if (variances) moves = moves * variances;
  Tensor corners = priors;
  if (!is_set(call, "normalized")) {
    const std::vector sides{number(call, "input_width", 1), number(call, "input_height", 1)};
    corners = corners / ops::tile(cast(list_constant(sides), DType::f32), 0, 2);
  }
  if (mode<bool>(call, "code_type",
                 {{"caffe.priorboxparameter.corner", true},
                  {"caffe.priorboxparameter.center_size", false}})) {
    corners = corners + moves;
  } else {
    const auto half = [](const Tensor& x, int which) { return slice(x, -1, 2 * which, 2); };
    const Tensor sizes = half(corners, 1) - half(corners, 0);
    const Tensor centres = half(moves, 0) * sizes + (half(corners, 0) + half(corners, 1)) / 2;
    const Tensor reach = exp(half(moves, 1)) * sizes / 2;
    corners = concat(std::array{centres - reach, centres + reach}, -1);
  }
  return is_set(call, "clip_before_nms") ? clip(corners, 0, 1) : corners;
}

struct Candidates {
  Tensor boxes;   ///< [images, 1 or classes, count, 4]
  Tensor scores;  ///< [images, classes, count]
};

/// With five operands it is RefineDet's, where a first stage moves the priors and rules some out.
Candidates candidates_of(const Call& call) {
  const Tensor table = cast(call.input(2), DType::f32);
  const int64_t width = is_set(call, "normalized") ? 4 : 5;
  const int64_t count = table.extent(2) / width;
  const auto row = [&](int index, int64_t columns) {
    const Tensor numbers = slice(slice(table, 1, index, 1), 2, 0, count * columns);
    return slice(reshape(numbers, {table.extent(0), 1, count, columns}), 3, columns - 4, 4);
  };
  const Tensor variances = is_set(call, "variance_encoded_in_target") ? Tensor() : row(1, 4);
  const auto by_class = [&](const Tensor& x) {
    return swap_axes(reshape(cast(x, DType::f32), {x.extent(0), count, -1}), 1, 2);
  };
  Tensor priors = row(0, width);
  Tensor scores = by_class(call.input(1));
  Tensor is_background = equal(ops::positions(scores, 1),
                               static_cast<double>(integer(call, "background_label_id", 0)));
  if (call.has_input(3)) {
    priors = decoded_boxes(call, priors, variances, 4);
    scores =
        where(less(slice(by_class(call.input(3)), 1, 1, 1), number(call, "objectness_score", 0)), 0,
              scores);
  }
  return {decoded_boxes(call, priors, variances, 0), where(is_background, -HUGE_VAL, scores)};
}

/// Rows of an image, a label, a score and four corners. The image -1 follows the last.
Tensor detection_output(const Call& call) {
  if (is_set(call, "decrease_label_id"))
    fail(ErrorCode::unsupported, "Tercel lacks decrease_label_id");
  const auto [lazy_boxes, lazy_scores] = candidates_of(call);
  const auto [images, classes, count] =
      std::tuple(lazy_scores.extent(0), lazy_scores.extent(1), lazy_scores.extent(2));
  const int64_t sets = lazy_boxes.extent(1);
  require(lazy_boxes.extent(0) == images &&
              sets == (is_set(call, "share_location", true) ? 1 : classes),
          "its boxes do not fit its scores");
  const int64_t per_class = integer(call, "top_k", -1);
  const Integers limits = integers(call, "keep_top_k");
  const int64_t per_image = limits.empty() ? -1 : limits[0];

  const Array boxes = call.compute(ops::merge_axes(lazy_boxes, 0, 2));
  const std::vector<Kept> all =
      suppress(call, boxes, call.compute(lazy_scores),
               {.most_per_class = per_image < 0 ? count : per_image,
                .most_overlap = static_cast<float>(number(call, "nms_threshold")),
                .least_score = static_cast<float>(number(call, "confidence_threshold", 0)),
                .most_candidates = per_class < 0 ? count : per_class,
                .sorts_corners = false});

  const int64_t room =
      per_image > 0 ? per_image : element_count({per_class > 0 ? per_class : count, classes});
  const Array result = Array::zeros(DType::f32, {1, 1, element_count({images, room}), 7});
  const float bound = is_set(call, "clip_after_nms") ? 0.5F : HUGE_VALF;
  std::span<float> rows = result.values<float>();
  for (int64_t image = 0; image < images; ++image) {
    const auto found = std::ranges::equal_range(all, image, {}, &Kept::image);
    std::vector<Kept> kept(found.begin(), found.end());
    std::ranges::stable_sort(kept, std::greater(), &Kept::score);
    kept.resize(std::min<size_t>(kept.size(), room));
    std::ranges::stable_sort(kept, {}, &Kept::label);
    for (const Kept& each : kept) {
      std::ranges::copy(
          std::array{static_cast<float>(image), static_cast<float>(each.label), each.score},
          rows.begin());
      const auto corners = boxes.values<const float>().subspan(
          ((image * sets + each.label % sets) * count + each.box) * 4, 4);
      std::ranges::transform(corners, rows.begin() + 3,
                             [&](float x) { return std::clamp(x, 0.5F - bound, 0.5F + bound); });
      rows = rows.subspan(7);
    }
  }
  if (!rows.empty()) rows[0] = -1;
  return cast(call.result(result), call.input(0).dtype());
}

/// The centres and the confidence of each anchor pass a sigmoid, and its classes that or a softmax.
Tensor region_yolo(const Call& call) {
  const Tensor& x = call.input(0);
  const bool is_second_version = is_set(call, "do_softmax", true);
  const int64_t coordinates = element_count({integer(call, "coords")});
  const Tensor anchors = ops::split_axis(
      x, 1, is_second_version ? integer(call, "num") : std::ssize(integers(call, "mask")));
  const Tensor classes = slice(anchors, 2, coordinates + 1, integer(call, "classes"));
  const std::array parts{sigmoid(slice(anchors, 2, 0, 2)), slice(anchors, 2, 2, coordinates - 2),
                         sigmoid(slice(anchors, 2, coordinates, 1)),
                         is_second_version ? softmax(classes, 2) : sigmoid(classes)};
  Tensor y = reshape(concat(parts, 2), x.shape());
  if (!is_second_version) return y;
  const int first = resolve_axis(integer(call, "axis"), x.rank());
  const int last = resolve_axis(integer(call, "end_axis"), x.rank());
  require(first <= last, "it cannot flatten the axes from {} to {}", first, last);
  return ops::merge_axes(y, first, last + 1);
}

}  // namespace

Family detection_operators() {
  return {
      {"DetectionOutput", detection_output},
      {"NonMaxSuppression", non_max_suppression},
      {"RegionYolo", region_yolo},
  };
}

}  // namespace tercel::openvino
