// Operators on boxes, and on places between the pixels of an image.

#include "ops/regions.h"

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/sampling.h"
#include "ops/suppression.h"

namespace tercel::onnx {
namespace {

Tensor non_max_suppression(const Call& call) {
  const Array boxes = call.compute(call.input(0));
  const Array scores = call.compute(call.input(1));
  const auto setting = [&](int index) -> std::optional<Array> {
    if (!call.has_input(index) || call.input(index).size() == 0) return std::nullopt;
    return call.compute(call.input(index));
  };
  ops::Suppression options{.centered = flag(call, "center_point_box")};
  if (const auto most = setting(2)) options.most_per_class = most->to_integers()[0];
  if (const auto overlap = setting(3)) options.most_overlap = overlap->values<const float>()[0];
  if (const auto score = setting(4)) options.least_score = score->values<const float>()[0];
  return call.result(ops::suppress_overlaps(boxes, scores, options, call.threads()));
}

Tensor roi_align(const Call& call) {
  constexpr std::string_view mode = "coordinate_transformation_mode";
  // Opset 10 lacks the attribute, and has the opposite of what became its default.
  const bool is_stated = call.version() >= 16 || call.find_attribute<std::string>(mode) != nullptr;
  return ops::roi_align(
      call.input(0), call.input(1), call.input(2),
      {.height = call.integer("output_height", 1),
       .width = call.integer("output_width", 1),
       .scale = call.attribute("spatial_scale", 1.0F),
       .samples = call.integer("sampling_ratio", 0),
       .half_pixel = is_stated &&
                     choice<bool>(call, mode, {{"half_pixel", true}, {"output_half_pixel", false}}),
       .takes_maximum = choice<bool>(call, "mode", {{"avg", false}, {"max", true}})});
}

Tensor max_roi_pool(const Call& call) {
  const Tensor& regions = call.input(1);
  const Shape bins(call.attribute<Integers>("pooled_shape"));
  require(bins.size() == 2, "a region has bins along two axes, not {}", bins);
  require(regions.rank() == 2 && regions.extent(1) == 5, "regions must be [count, 5], not {}",
          regions.shape());
  return ops::roi_max_pool(call.input(0), slice(regions, 1, 1, 4), ops::select(regions, 1, 0),
                           {bins[0], bins[1], call.attribute("spatial_scale", 1.0F)});
}

Tensor grid_sample(const Call& call) {
  using enum ops::Interpolation;
  using enum ops::Outside;
  return ops::grid_sample(
      call.input(0), call.input(1),
      {choice<ops::Interpolation>(call, "mode",
                                  {{"linear", linear},
                                   {"bilinear", linear},
                                   {"nearest", nearest},
                                   {"cubic", cubic},
                                   {"bicubic", cubic}}),
       choice<ops::Outside>(call, "padding_mode",
                            {{"zeros", zeros}, {"border", edge}, {"reflection", reflection}}),
       flag(call, "align_corners")});
}

Tensor affine_grid(const Call& call) {
  const Tensor& theta = call.input(0);
  const Shape size(call.integers(1));
  require(size.size() > 2 && size[0] == theta.extent(0),
          "matrices of shape {} do not fit images of shape {}", theta.shape(), size);
  return ops::affine_grid(theta, size.range(2, size.size()), flag(call, "align_corners"));
}

}  // namespace

Family region_operators() {
  return {
      {"AffineGrid", affine_grid},  {"GridSample", grid_sample},
      {"MaxRoiPool", max_roi_pool}, {"NonMaxSuppression", non_max_suppression},
      {"RoiAlign", roi_align},
  };
}

}  // namespace tercel::onnx
