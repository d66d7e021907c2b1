// Non-maximum suppression.

#include <algorithm>
#include <limits>

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/axes.h"
#include "ops/suppression.h"

namespace tercel::tensorflow {
namespace {

struct Kept {
  int64_t image;
  int64_t category;
  int64_t box;
};

/// Of `boxes` [batch, count, 4] with `scores` [batch, classes, count].
std::vector<Kept> suppress(const Call& call, const Tensor& boxes, const Tensor& scores,
                           const ops::Suppression& options) {
  const Integers rows =
      ops::suppress_overlaps(call.compute(cast(boxes, DType::f32)),
                             call.compute(cast(scores, DType::f32)), options, call.threads())
          .to_integers();
  std::vector<Kept> kept;
  for (size_t i = 0; i < rows.size(); i += 3) kept.push_back({rows[i], rows[i + 1], rows[i + 2]});
  return kept;
}

float float_input(const Call& call, int input) {
  return static_cast<float>(number_input(call, input));
}

/// The positions of the boxes that stay, their scores, and their number.
std::vector<Tensor> selected_with_scores(const Call& call) {
  const float sigma = call.has_input(5) ? float_input(call, 5) : 0;
  const Tensor& scores = call.input(1);
  ops::Suppression options{.most_per_class = element_count({integer_input(call, 2)}),
                           .most_overlap = call.has_input(3)
                                               ? float_input(call, 3)
                                               : call.attribute("iou_threshold", 0.5F),
                           .least_score = call.has_input(4) ? float_input(call, 4)
                                                            : std::numeric_limits<float>::lowest()};
  if (sigma > 0) options.most_overlap = 1;
  const ops::Survivors kept =
      ops::suppress_softly(call.compute(cast(call.input(0), DType::f32)),
                           call.compute(cast(scores, DType::f32)), options, sigma);
  const int64_t count = kept.positions.size();
  const int64_t spare = flag(call, "pad_to_max_output_size") ? options.most_per_class - count : 0;
  return {pad(cast(call.result(kept.positions), DType::i32), {0}, {spare}, 0),
          pad(cast(call.result(kept.scores), scores.dtype()), {0}, {spare}, 0),
          call.result(Array::scalar(DType::i32, static_cast<double>(count)))};
}

std::vector<Tensor> selected(const Call& call) {
  const std::vector<Tensor> results = selected_with_scores(call);
  return {results[0], results[2]};
}

/// The best boxes of each image, over all its classes. `boxes` is [batch, count, 1 or classes, 4].
std::vector<Tensor> combined(const Call& call) {
  const Tensor& boxes = call.input(0);
  const Tensor& scores = call.input(1);
  require(boxes.rank() == 4 && scores.rank() == 3 &&
              (boxes.extent(2) == 1 || boxes.extent(2) == scores.extent(2)),
          "the boxes do not fit the scores");
  const auto [batch, count, sets, classes] =
      std::tuple(scores.extent(0), scores.extent(1), boxes.extent(2), scores.extent(2));
  const ops::Suppression options{.most_per_class = integer_input(call, 2),
                                 .most_overlap = float_input(call, 4),
                                 .least_score = float_input(call, 5)};
  int64_t room = integer_input(call, 3);
  if (flag(call, "pad_per_class"))
    room = std::min(room, element_count({options.most_per_class, classes}));

  const Tensor by_class =
      reshape(matrix_transpose(scores), {batch * sets, sets == 1 ? classes : 1, count});
  std::vector<Kept> kept =
      suppress(call, ops::merge_axes(swap_axes(boxes, 1, 2), 0, 2), by_class, options);
  for (Kept& each : kept) each = {each.image / sets, each.image % sets + each.category, each.box};
  const Array all_boxes = call.compute(boxes);
  const Array all_scores = call.compute(scores);
  const auto score_of = [&](const Kept& each) {
    return all_scores.values<float>()[(each.image * count + each.box) * classes + each.category];
  };
  std::ranges::stable_sort(kept, std::greater(), score_of);

  const std::vector results{
      Array::zeros(DType::f32, {batch, room, 4}), Array::zeros(DType::f32, {batch, room}),
      Array::zeros(DType::f32, {batch, room}), Array::zeros(DType::i32, {batch})};
  const bool clips = flag(call, "clip_boxes", true);
  for (const Kept& each : kept) {
    int32_t& filled = results[3].values<int32_t>()[each.image];
    if (filled == room) continue;
    const int64_t place = each.image * room + filled++;
    const auto corners = all_boxes.values<float>().subspan(
        ((each.image * count + each.box) * sets + each.category % sets) * 4, 4);
    std::ranges::transform(corners, &results[0].values<float>()[place * 4],
                           [&](float x) { return clips ? std::clamp(x, 0.0F, 1.0F) : x; });
    results[1].values<float>()[place] = score_of(each);
    results[2].values<float>()[place] = static_cast<float>(each.category);
  }
  return {call.result(results[0]), call.result(results[1]), call.result(results[2]),
          call.result(results[3])};
}

}  // namespace

Family detection_operators() {
  return {
      {"CombinedNonMaxSuppression", combined}, {"NonMaxSuppression", selected},
      {"NonMaxSuppressionV2", selected},       {"NonMaxSuppressionV3", selected},
      {"NonMaxSuppressionV4", selected},       {"NonMaxSuppressionV5", selected_with_scores},
  };
}

}  // namespace tercel::tensorflow
