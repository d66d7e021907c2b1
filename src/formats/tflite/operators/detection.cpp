#include <algorithm>
#include <array>
#include <cmath>

#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/kernel.h"
#include "ops/suppression.h"

namespace tercel::tflite {
namespace {

/// For a threshold that a number passes by being equal to it.
float just_under(float threshold) { return std::nextafter(threshold, -HUGE_VALF); }

/// From offsets to the anchors' centres and sizes, to two corners.
Tensor decoded_boxes(const Call& call) {
  const Tensor scales =
      list_constant(Floats{call.attribute<float>("y_scale"), call.attribute<float>("x_scale"),
                           call.attribute<float>("h_scale"), call.attribute<float>("w_scale")});
  const Tensor offsets = slice(squeeze(real(call, 0), 0), 1, 0, 4) / scales;
  const Tensor anchors = reshape(real(call, 2), offsets.shape());
  const Tensor sizes = slice(anchors, 1, 2, 2);
  const Tensor centres = slice(offsets, 1, 0, 2) * sizes + slice(anchors, 1, 0, 2);
  const Tensor halves = 0.5 * exp(slice(offsets, 1, 2, 2)) * sizes;
  return concat(std::array{centres - halves, centres + halves}, 1);
}

/// The best boxes that stay, as rows (class, box), and then rows of -1. The operands are the boxes,
/// and their scores by class.
ops::Kernel best_survivors(const ops::Suppression& suppression) {
  return ops::unique_kernel(
      "suppress", [=](std::span<const Array> in, const Array& out, int threads) {
        const Array kept = ops::suppress_overlaps(in[0], in[1], suppression, threads);
        const std::span<const float> scores = in[1].values<const float>();
        const std::span<const int64_t> rows = kept.values<const int64_t>();
        std::vector<std::array<int64_t, 2>> best;
        for (size_t i = 0; i < rows.size(); i += 3) best.push_back({rows[i + 1], rows[i + 2]});
        std::ranges::stable_sort(best, std::greater(), [&](const auto& row) {
          return scores[row[0] * in[1].shape()[2] + row[1]];
        });
        best.resize(out.shape()[0], {-1, -1});
        std::ranges::copy(std::as_bytes(std::span(best)), out.data());
      });
}

/// The end of an SSD. It gives boxes, classes and scores, which end in zeros, and their count.
/// The regular kind suppresses within each class, and the fast kind by each box's best score.
std::vector<Tensor> detections(const Call& call) {
  const bool is_regular = flag(call, "use_regular_nms");
  const int64_t most = call.attribute<int64_t>("max_detections");
  const int64_t classes = call.attribute<int64_t>("num_classes");
  const int64_t width = call.attribute<int64_t>("max_classes_per_detection");
  const Tensor boxes = decoded_boxes(call);
  const Tensor all_scores = squeeze(real(call, 1), 0);
  const int64_t background = all_scores.extent(-1) - std::max<int64_t>(classes, 0);
  require(
      all_scores.rank() == 2 && classes > 0 && width > 0 && (background == 0 || background == 1),
      "its scores do not fit {} classes, {} for a box", classes, width);
  const Tensor scores = slice(all_scores, 1, background, classes);

  const ops::Kernel& kernel = call.once([&] {
    return best_survivors(
        {.most_per_class = is_regular ? call.integer("detections_per_class", 100) : most,
         .most_overlap = call.attribute<float>("nms_iou_threshold"),
         .least_score = just_under(call.attribute<float>("nms_score_threshold")),
         .sorts_corners = false});
  });
  const Tensor rivals = matrix_transpose(is_regular ? scores : max(scores, {1}, true));
  const Tensor best =
      apply_kernel(kernel, {expand_dims(boxes, 0), expand_dims(rivals, 0)}, DType::i64, {most, 2});
  const Tensor chosen = ops::select(best, 1, 1);
  const Tensor is_found = expand_dims(greater_equal(chosen, 0), 1);
  const Tensor chosen_scores = take(scores, chosen, 0);
  const Tensor labels =
      is_regular ? slice(best, 1, 0, 1) : argsort(chosen_scores, 1, std::min(width, classes), true);

  // From [most, labels or 1, numbers] to [1, most * width, numbers].
  const auto listed = [&](const Tensor& x) {
    const Tensor found = where(expand_dims(is_found, 2), x, 0);
    const Tensor rows = broadcast_to(found, {most, labels.extent(1), x.extent(2)});
    const Tensor whole = is_regular ? ops::pad_axis(rows, 0, 0, element_count({most, width - 1}), 0)
                                    : ops::pad_axis(rows, 1, 0, width - rows.extent(1), 0);
    return expand_dims(ops::merge_axes(whole, 0, 2), 0);
  };
  const auto listed_numbers = [&](const Tensor& x) {
    return squeeze(listed(expand_dims(x, 2)), 2);
  };
  return {listed(expand_dims(take(boxes, chosen, 0), 1)), listed_numbers(cast(labels, DType::f32)),
          listed_numbers(ops::take_along_axis(chosen_scores, labels, 1)),
          sum(cast(is_found, DType::f32), {0})};
}

/// The positions of the boxes that stay, their scores, and their count. The lists end in zeros.
std::vector<Tensor> suppress_softly(const Call& call) {
  const int64_t most = integer_input(call, 2);
  const auto [positions, scores] =
      ops::suppress_softly(call.compute(call.input(0)), call.compute(call.input(1)),
                           {.most_per_class = most,
                            .most_overlap = just_under(static_cast<float>(number_input(call, 3))),
                            .least_score = static_cast<float>(number_input(call, 4))},
                           call.has_input(5) ? static_cast<float>(number_input(call, 5)) : 0);
  const auto padded = [&](const Array& list) {
    return ops::pad_axis(call.result(list), 0, 0, most - list.size(), 0);
  };
  return {cast(padded(positions), DType::i32), padded(scores),
          call.result(Array::scalar(DType::i32, static_cast<double>(positions.size())))};
}

std::vector<Tensor> suppress(const Call& call) {
  const std::vector<Tensor> results = suppress_softly(call);
  return {results[0], results[2]};
}

}  // namespace

Family detection_operators() {
  return {
      {"NON_MAX_SUPPRESSION_V4", suppress},
      {"NON_MAX_SUPPRESSION_V5", suppress_softly},
      {"TFLite_Detection_PostProcess", detections},
  };
}

}  // namespace tercel::tflite
