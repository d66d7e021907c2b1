// The boxes that a single-shot detector adjusts. Each cell of a feature map has the same ones.

#include <array>
#include <cmath>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"

namespace tercel::openvino {
namespace {

/// The boxes of one cell, as the distances in pixels from its centre to their corners.
class CellBoxes {
 public:
  void add(double width, double height, double x = 0, double y = 0, bool is_clipped = false) {
    constexpr size_t most = size_t{1} << 16;
    if (clipped_.size() == most)
      fail(ErrorCode::unsupported, "it has over {} boxes in a cell", most);
    corners_.insert(corners_.end(), {x - width / 2, y - height / 2, x + width / 2, y + height / 2});
    clipped_.push_back(is_clipped ? 1 : 0);
  }

  void add_with_ratio(double size, double ratio) {
    add(size * std::sqrt(ratio), size / std::sqrt(ratio));
  }

  /// Gives the corners, as fractions of the image, and under them their variances.
  Tensor spread(const Call& call, std::array<double, 2> steps, double offset) const {
    const Integers cells = call.integers(0);
    const Integers image = call.integers(1);
    std::array<Tensor, 2> centres;  // x and y
    for (const int side : {0, 1}) {
      const Tensor along = (cast(iota(cells[1 - side]), DType::f64) + offset) * steps[1 - side];
      centres[side] = broadcast_to(expand_dims(along, side), {cells[0], cells[1]});
    }
    const auto twice = [](const Tensor& point) { return ops::tile(point, -1, 2); };
    const Tensor sides = twice(cast(list_constant<int64_t>({image[1], image[0]}), DType::f64));
    Tensor boxes = (expand_dims(twice(ops::stack(centres, -1)), 2) +
                    reshape(list_constant(corners_), {std::ssize(clipped_), 4})) /
                   sides;
    const Tensor inside = where(less(iota(4), 2), maximum(boxes, 0), minimum(boxes, 1));
    boxes = where(expand_dims(cast(list_constant(clipped_), DType::boolean), 1), inside, boxes);
    if (is_set(call, "clip")) boxes = clip(boxes, 0, 1);
    std::vector<double> variances = numbers(call, "variance");
    if (variances.empty()) variances = {0.1};
    const Tensor both =
        ops::stack(std::array{boxes, broadcast_to(list_constant(variances), boxes.shape())}, 0);
    return cast(reshape(both, {2, boxes.size()}), DType::f32);
  }

 private:
  std::vector<double> corners_;
  std::vector<uint8_t> clipped_;
};

/// The image's height and width over those of the feature map.
std::array<double, 2> natural_steps(const Call& call) {
  require(call.input(0).size() == 2 && call.input(1).size() == 2,
          "it takes a height and a width, twice");
  const std::vector<double> steps =
      call.read(cast(call.input(1), DType::f64) / cast(call.input(0), DType::f64)).to_doubles();
  return {steps[0], steps[1]};
}

/// The aspect ratios other than 1.
std::vector<double> oblong_ratios(const Call& call) {
  const std::vector<double> listed = numbers(call, "aspect_ratio");
  require(listed.size() <= 1024, "it has too many aspect ratios");
  std::vector<double> ratios{1};
  for (const double ratio : listed) {
    if (std::ranges::any_of(ratios, [&](double other) { return std::abs(ratio - other) < 1e-6; }))
      continue;
    ratios.push_back(ratio);
    if (is_set(call, "flip")) ratios.push_back(1 / ratio);
  }
  return {ratios.begin() + 1, ratios.end()};
}

/// Each fixed size is repeated on a grid within the cell, as many times a side as its density.
void add_dense_boxes(const Call& call, CellBoxes& boxes) {
  const std::vector<double> sizes = numbers(call, "fixed_size");
  const std::vector<double> densities = numbers(call, "density");
  require(sizes.size() == densities.size(), "each fixed size needs a density");
  std::vector<double> ratios = numbers(call, "fixed_ratio");
  if (ratios.empty()) {
    ratios = oblong_ratios(call);
    ratios.insert(ratios.begin(), 1);
  }
  for (size_t i = 0; i < sizes.size(); ++i) {
    require(densities[i] >= 1 && densities[i] <= 256, "a density cannot be {}", densities[i]);
    const auto density = static_cast<int>(densities[i]);
    const double shift = std::floor(sizes[i] / density);
    const auto place = [&](int index) { return (index + 0.5) * shift - std::floor(sizes[i] / 2); };
    for (const double ratio : ratios) {
      for (int box = 0; box < density * density; ++box) {
        boxes.add(sizes[i] * std::sqrt(ratio), sizes[i] / std::sqrt(ratio), place(box % density),
                  place(box / density), true);
      }
    }
  }
}

Tensor prior_box(const Call& call) {
  const std::array<double, 2> natural = natural_steps(call);
  // MXNet gives sizes as fractions of the image, and only one of them its aspect ratios.
  const bool scales_all = is_set(call, "scale_all_sizes", true);
  const double unit = scales_all ? 1 : static_cast<double>(call.integers(1)[0]);
  const std::vector<double> least = numbers(call, "min_size");
  const std::vector<double> most = numbers(call, "max_size");
  const std::vector<double> ratios = oblong_ratios(call);
  const bool square_first = is_set(call, "min_max_aspect_ratios_order", true);
  CellBoxes boxes;
  add_dense_boxes(call, boxes);
  for (size_t i = 0; i < least.size(); ++i) {
    const auto add_larger_square = [&] {
      if (i < most.size()) boxes.add_with_ratio(std::sqrt(least[i] * unit * most[i]), 1);
    };
    boxes.add_with_ratio(least[i] * unit, 1);
    if (square_first) add_larger_square();
    if (scales_all || i + 1 == least.size()) {
      for (const double ratio : ratios)
        boxes.add_with_ratio(least[scales_all ? i : 0] * unit, ratio);
    }
    if (!square_first) add_larger_square();
  }
  const double stated = number(call, "step", 0);
  if (stated == 0) return boxes.spread(call, natural, 0.5);
  const double step = !scales_all && stated == -1 ? natural[0] : stated * unit;
  return boxes.spread(call, {step, step}, number(call, "offset"));
}

Tensor prior_box_clustered(const Call& call) {
  const std::array<double, 2> natural = natural_steps(call);
  const std::vector<double> widths = numbers(call, "width");
  const std::vector<double> heights = numbers(call, "height");
  require(widths.size() == heights.size(), "it has {} widths and {} heights", widths.size(),
          heights.size());
  CellBoxes boxes;
  for (size_t i = 0; i < widths.size(); ++i) boxes.add(widths[i], heights[i]);
  std::array steps{number(call, "step_h", 0), number(call, "step_w", 0)};
  std::ranges::replace(steps, 0.0, number(call, "step", 0));
  return boxes.spread(call, steps == std::array{0.0, 0.0} ? natural : steps,
                      number(call, "offset"));
}

}  // namespace

Family prior_operators() {
  return {
      {"PriorBox", prior_box},
      {"PriorBoxClustered", prior_box_clustered},
  };
}

}  // namespace tercel::openvino
