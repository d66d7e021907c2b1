#include "ops/images.h"
#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/indexing.h"
#include "ops/interpolation.h"

namespace tercel::tensorflow {
namespace {

template <ops::Interpolation interpolation>
Tensor resize(const Call& call) {
  const Tensor& x = call.input(0);
  return ops::resize_image(
      interpolation == ops::Interpolation::nearest ? x : cast(x, DType::f32), shape_input(call, 1),
      {interpolation, flag(call, "align_corners"), flag(call, "half_pixel_centers")});
}

/// As `tf.image.resize` uses it, for a filter that widens when the image shrinks.
Tensor scale_image(const Call& call) {
  const Tensor x = ops::channels_first(cast(call.input(0), DType::f32));
  const Shape size = shape_input(call, 1);
  const std::vector<double> scales = call.read(call.input(2)).to_doubles();
  require(x.rank() == 4 && size.size() == 2 && scales.size() == 2,
          "it cannot resize that image to {}", size);
  const auto kernel = call.attribute<std::string>("kernel_type", "lanczos3");
  if (kernel != "triangle" && kernel != "keyscubic")
    fail(ErrorCode::unsupported, "Tercel lacks the filter {:?}", kernel);
  std::vector<ops::ResizedAxis> axes;
  bool fills = std::ranges::count(call.read(call.input(3)).to_doubles(), 0) == 2;
  for (const int i : {0, 1}) {
    fills &= scales[i] == static_cast<float>(size[i]) / static_cast<float>(x.extent(i + 2));
    axes.push_back({i + 2, size[i]});
  }
  if (!fills)
    fail(ErrorCode::unsupported, "Tercel has it only for an image that just fills the result");
  return ops::channels_last(
      ops::resize(x, axes,
                  {.interpolation = kernel == "triangle" ? ops::Interpolation::linear
                                                         : ops::Interpolation::cubic,
                   .cubic_slope = -0.5,
                   .antialias = flag(call, "antialias", true),
                   .exclude_outside = true}));
}

/// The [boxes, count] places, in pixels, that lie evenly from one side of each box to the other.
Tensor places_across(const Tensor& boxes, int axis, int64_t count, int64_t extent) {
  const auto last = static_cast<double>(extent - 1);
  const Tensor from = slice(boxes, 1, axis, 1);
  const Tensor to = slice(boxes, 1, axis + 2, 1);
  if (count == 1) return 0.5 * (from + to) * last;
  return from * last +
         cast(iota(count), DType::f32) * ((to - from) * last / static_cast<double>(count - 1));
}

Tensor crop_and_resize(const Call& call) {
  const Tensor images = cast(call.input(0), DType::f32);
  const Tensor& boxes = call.input(1);
  const Shape size = shape_input(call, 3);
  require(images.rank() == 4 && images.size() > 0 && boxes.rank() == 2 && boxes.extent(1) == 4 &&
              size.size() == 2 && size[0] > 0 && size[1] > 0,
          "it cannot crop those images to {}", size);
  const bool takes_nearest = choice<bool>(call, "method", {{"bilinear", false}, {"nearest", true}});
  const Shape grid{1, boxes.extent(0), size[0], size[1]};

  // With more than one image, the batch is a third axis to sample, at whole places.
  std::vector<Tensor> places;
  const Tensor chosen =
      ops::checked_lengths(reshape(call.input(2), {boxes.extent(0), 1, 1}), images.extent(0) - 1);
  if (images.extent(0) > 1) places.push_back(broadcast_to(cast(chosen, DType::f32), grid));
  Tensor is_inside = less_equal(0, chosen);
  for (const int axis : {0, 1}) {
    const int64_t extent = images.extent(axis + 1);
    const Tensor at = expand_dims(places_across(boxes, axis, size[axis], extent), 2 - axis);
    is_inside = bitwise_and(is_inside, equal(at, clip(at, 0, static_cast<double>(extent - 1))));
    places.push_back(broadcast_to(takes_nearest ? floor(at + 0.5) : at, grid));
  }
  const Tensor pixels = images.extent(0) > 1 ? expand_dims(images, 0) : images;
  const Tensor crops = squeeze(
      ops::interpolate("crop_and_resize", pixels, places, {.outside = ops::Outside::edge}), 0);
  return where(expand_dims(is_inside, -1), crops, call.attribute("extrapolation_value", 0.0F));
}

Tensor adjust_contrast(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor center = mean(x, {-3, -2}, true);
  return (x - center) * cast(scalar_input(call, 1), x.dtype()) + center;
}

}  // namespace

Family image_operators() {
  using enum ops::Interpolation;
  return {
      {"AdjustContrastv2", adjust_contrast},      {"CropAndResize", crop_and_resize},
      {"ResizeBicubic", resize<cubic>},           {"ResizeBilinear", resize<linear>},
      {"ResizeNearestNeighbor", resize<nearest>}, {"ScaleAndTranslate", scale_image},
  };
}

}  // namespace tercel::tensorflow
