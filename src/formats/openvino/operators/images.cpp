// Resizing, sampling, and colour.

#include <array>

#include "core/elements.h"
#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "ops/axes.h"
#include "ops/precision.h"
#include "ops/regions.h"
#include "ops/resize.h"
#include "ops/sampling.h"

namespace tercel::openvino {
namespace {

using ops::Alignment;
using ops::Interpolation;

ops::ResizeOptions resize_options(const Call& call) {
  using enum Interpolation;
  using enum Alignment;
  using enum ops::Rounding;
  ops::ResizeOptions options{
      .interpolation = mode<Interpolation>(call, "mode",
                                           {{"nearest", nearest},
                                            {"linear", linear},
                                            {"linear_onnx", linear},
                                            {"cubic", cubic},
                                            {"bilinear_pillow", linear},
                                            {"bicubic_pillow", cubic}}),
      .alignment = mode<Alignment>(call, "coordinate_transformation_mode",
                                   {{"half_pixel", half_pixel},
                                    {"pytorch_half_pixel", half_pixel_or_first},
                                    {"asymmetric", asymmetric},
                                    {"tf_half_pixel_for_nn", pixel_centers},
                                    {"align_corners", corners}}),
      .rounding = mode<ops::Rounding>(call, "nearest_mode",
                                      {{"round_prefer_floor", half_down},
                                       {"round_prefer_ceil", half_up},
                                       {"floor", down},
                                       {"ceil", up},
                                       {"simple", up_if_shrinking}}),
      .cubic_slope = number(call, "cube_coeff", -0.75)};
  if (call.version() < 4) {
    options.alignment = is_set(call, "align_corners", true) ? corners : asymmetric;
    options.rounding = up_if_shrinking;
  }
  const std::string filter = word(call, "mode");
  if (filter.ends_with("_pillow")) options.alignment = half_pixel;
  options.antialias = filter.ends_with("_pillow") ||
                      (filter == "linear" && call.version() >= 4 && is_set(call, "antialias"));
  options.exclude_outside = options.antialias;
  return options;
}

Tensor padded_for_resizing(const Call& call) {
  const Tensor& x = call.input(0);
  const auto amounts = [&](std::string_view name) {
    Integers list = integers(call, name);
    list.resize(x.rank());
    return Shape(list);
  };
  return pad(x, amounts("pads_begin"), amounts("pads_end"), 0);
}

/// Version 1 takes sizes, version 4 sizes and scales, and version 11 one of the two.
Tensor interpolate(const Call& call) {
  const Tensor x = padded_for_resizing(call);
  const int last = call.version() >= 4 && call.version() < 11 ? 2 : 1;
  const Axes axes = call.version() < 4         ? distinct_axes(integers(call, "axes"), x.rank())
                    : call.has_input(last + 1) ? distinct_axes(call.integers(last + 1), x.rank())
                                               : axis_range(0, x.rank());
  const bool by_scales =
      mode<bool>(call, "shape_calculation_mode", {{"sizes", false}, {"scales", true}});
  const std::vector<double> amounts = call.read(call.input(by_scales ? last : 1)).to_doubles();
  require(std::ssize(amounts) == axes.size(), "it has {} sizes or scales for the axes {}",
          amounts.size(), axes);
  std::vector<ops::ResizedAxis> targets;
  for (int i = 0; i < axes.size(); ++i) {
    const auto from = static_cast<double>(x.extent(axes[i]));
    // The margin makes a third of 3 be 1.
    const auto extent = convert<int64_t>(by_scales ? (amounts[i] + 1e-6) * from : amounts[i]);
    const bool is_exact = !by_scales || amounts[i] * from == static_cast<double>(extent);
    require(amounts[i] > 0, "it cannot resize by or to {}", amounts[i]);
    targets.push_back({axes[i], extent, is_exact ? std::nullopt : std::optional(amounts[i])});
  }
  std::ranges::sort(targets, {}, &ops::ResizedAxis::axis);
  return ops::resize(x, targets, resize_options(call));
}

Tensor grid_sample(const Call& call) {
  using enum Interpolation;
  using enum ops::Outside;
  return ops::grid_sample(
      call.input(0), call.input(1),
      {mode<Interpolation>(call, "mode",
                           {{"bilinear", linear}, {"nearest", nearest}, {"bicubic", cubic}}),
       mode<ops::Outside>(call, "padding_mode",
                          {{"zeros", zeros}, {"border", edge}, {"reflection", reflection}}),
       is_set(call, "align_corners")});
}

Tensor roi_align(const Call& call) {
  // This mode moves the boxes by half a pixel before they are scaled, as well as after.
  const Tensor boxes =
      word(call, "aligned_mode") == "half_pixel" ? call.input(1) + 0.5 : call.input(1);
  ops::RegionPooling pooling{
      .height = integer(call, "pooled_h"),
      .width = integer(call, "pooled_w"),
      .scale = number(call, "spatial_scale"),
      .samples = integer(call, "sampling_ratio"),
      .half_pixel =
          mode<bool>(call, "aligned_mode",
                     {{"asymmetric", false}, {"half_pixel", true}, {"half_pixel_for_nn", true}})};
  if (mode<bool>(call, "mode", {{"avg", true}, {"max", false}})) {
    return ops::roi_align(call.input(0), boxes, call.input(2), pooling);
  }
  // Unlike ONNX, it takes the largest of 0 and the samples, so each gets a bin of its own.
  const int64_t samples = std::exchange(pooling.samples, 1);
  if (samples < 1) fail(ErrorCode::unsupported, "its mode \"max\" needs a sampling_ratio");
  pooling.height = element_count({pooling.height, samples});
  pooling.width = element_count({pooling.width, samples});
  return relu(max_pool(ops::roi_align(call.input(0), boxes, call.input(2), pooling),
                       Window::filled(2, {.size = samples, .stride = samples})));
}

/// One sample in each bin, evenly from corner to corner of `boxes` that are fractions of the image.
Tensor crop_and_resize(const Tensor& x, const Tensor& boxes, const Tensor& images,
                       const Shape& bins) {
  const int64_t total = boxes.extent(0);
  std::array<Tensor, 2> places;
  for (const int side : {0, 1}) {
    const int64_t count = bins[1 - side];
    const Tensor share =
        count > 1 ? cast(iota(count), x.dtype()) / (count - 1) : full(x.dtype(), {count}, 0.5);
    const Tensor from = slice(boxes, 1, side, 1);
    const Tensor along = from + (slice(boxes, 1, side + 2, 1) - from) * share;
    places[side] = broadcast_to(expand_dims(along, side + 1), {total, bins[0], bins[1]});
  }
  const Tensor grid = ops::stack(places, -1) * 2 - 1;
  const Tensor is_inside = less_equal(max(abs(grid), {-1}), 1 + 1e-6);
  // Sampling each image at all the boxes is cheaper than copying an image for each box.
  const Tensor all = ops::grid_sample(
      x, broadcast_to(ops::merge_axes(grid, 0, 2), {x.extent(0), total * bins[0], bins[1], 2}),
      {Interpolation::linear, ops::Outside::edge, true});
  const Tensor crops =
      swap_axes(reshape(all, {x.extent(0), x.extent(1), total, bins[0], bins[1]}), 1, 2);
  const Tensor own =
      take(ops::merge_axes(crops, 0, 2), cast(images, DType::i64) * total + iota(total), 0);
  return where(expand_dims(is_inside, 1), own, 0);
}

Tensor roi_pooling(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& regions = call.input(1);
  require(x.rank() == 4 && regions.rank() == 2 && regions.extent(1) == 5,
          "it takes images and regions of [count, 5]");
  const Shape bins{integer(call, "pooled_h"), integer(call, "pooled_w")};
  const Tensor boxes = slice(regions, 1, 1, 4);
  const Tensor stated = ops::select(regions, 1, 0);
  const Tensor images = maximum(stated, 0);
  const Tensor y =
      mode<bool>(call, "method", {{"max", false}, {"bilinear", true}})
          ? crop_and_resize(x, boxes, images, bins)
          : ops::roi_max_pool(x, boxes, images, {bins[0], bins[1], number(call, "spatial_scale")});
  // Proposal ends its list with the image -1.
  const Tensor has_ended = greater(cumulative_sum(cast(less(stated, 0), DType::i32), 0), 0);
  return where(ops::along(has_ended, 0, y), 0, y);
}

/// Y, U and V, as [batch, height, width, 1], from one plane or from one each. NV12 `interleaves`
/// U and V.
std::array<Tensor, 3> planes_of(const Call& call, bool interleaves) {
  const Tensor& first = call.input(0);
  require(first.rank() == 4, "an image has four axes");
  const int64_t height = call.has_input(1) ? first.extent(1) : first.extent(1) / 3 * 2;
  const Shape small{first.extent(0), height / 2, first.extent(2) / 2, 1};
  const Tensor colours =
      call.has_input(1) ? call.input(1) : slice(first, 1, height, first.extent(1) - height);
  const auto colour = [&](int index) {
    const Tensor plane = interleaves ? slice(reshape(colours, {-1, 2}), 1, index, 1)
                         : call.has_input(1)
                             ? call.input(1 + index)
                             : slice(reshape(colours, {small[0], 2, -1}), 1, index, 1);
    return ops::repeat(ops::repeat(reshape(plane, small), 2, 2), 1, 2);
  };
  return {slice(first, 1, 0, height), colour(0), colour(1)};
}

/// By ITU-R BT.601.
template <bool interleaves, bool blue_first>
Tensor from_yuv(const Call& call) {
  const DType dtype = call.input(0).dtype();
  const std::array<Tensor, 3> planes = planes_of(call, interleaves);
  const Tensor y = (ops::widened(planes[0]) - 16) * 1.164;
  const Tensor u = ops::widened(planes[1]) - 128;
  const Tensor v = ops::widened(planes[2]) - 128;
  std::array colours{y + 1.596 * v, y - 0.391 * u - 0.813 * v, y + 2.018 * u};
  if (blue_first) std::ranges::reverse(colours);
  const Tensor image = clip(concat(colours, -1), 0, 255);
  return cast(is_float(dtype) ? image : round(image), dtype);
}

}  // namespace

Family image_operators() {
  return {
      {"GridSample", grid_sample},
      {"I420toBGR", from_yuv<false, true>},
      {"I420toRGB", from_yuv<false, false>},
      {"Interpolate", interpolate},
      {"NV12toBGR", from_yuv<true, true>},
      {"NV12toRGB", from_yuv<true, false>},
      {"ROIAlign", roi_align},
      {"ROIPooling", roi_pooling},
  };
}

}  // namespace tercel::openvino
