#include "formats/tflite/operators/windows.h"

#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/blocks.h"
#include "ops/images.h"
#include "ops/normalization.h"
#include "ops/padding.h"
#include "ops/pooling.h"

namespace tercel::tflite {
namespace {

Window pool_window(const Call& call, const Tensor& x) {
  return window_over(call, x,
                     {call.attribute<int64_t>("size_h"), call.attribute<int64_t>("size_w")});
}

Tensor maximum_pool(const Call& call) {
  const Tensor x = ops::channels_first(real(call, 0));
  return finished(call, ops::channels_last(max_pool(x, pool_window(call, x))));
}

Tensor mean_under_window(const Call& call, const Tensor& image) {
  const Tensor x = ops::channels_first(image);
  return ops::channels_last(ops::average_pool(x, pool_window(call, x)));
}

Tensor average_pool(const Call& call) {
  const auto [scale, zero_point] = quantization_of(call, Side::output, 0);
  if (!scale) return activated(call, mean_under_window(call, call.input(0)));
  // A mean of integers is often a half, which has to go away from zero.
  constexpr double nudge = 1 + 0x1p-22;
  const Tensor codes = mean_under_window(call, cast(as_in_result(call, 0), DType::f32));
  return finished(call, (round(codes * nudge) - cast(zero_point, DType::f32)) * scale);
}

Tensor root_mean_square_pool(const Call& call) {
  return activated(call, sqrt(mean_under_window(call, call.input(0) * call.input(0))));
}

Tensor local_response_norm(const Call& call) {
  const int64_t size = 2 * call.attribute<int64_t>("radius") + 1;
  const double alpha = call.attribute<float>("alpha") * static_cast<double>(size);
  return ops::channels_last(ops::local_response_norm(ops::channels_first(call.input(0)), size,
                                                     alpha, call.attribute<float>("beta"),
                                                     call.attribute<float>("bias")));
}

Tensor resized(const Call& call, const Tensor& x, ops::Interpolation interpolation) {
  return ops::resize_image(
      x, shape_input(call, 1),
      {interpolation, flag(call, "align_corners"), flag(call, "half_pixel_centers")});
}

Tensor resize_bilinear(const Call& call) {
  const Tensor x = real(call, 0);
  const Tensor y = resized(call, cast(x, DType::f32), ops::Interpolation::linear);
  return stored(call, cast(is_float(x.dtype()) ? y : round(y), x.dtype()));
}

Tensor resize_nearest(const Call& call) {
  return resized(call, call.input(0), ops::Interpolation::nearest);
}

template <Tensor (*move)(const Tensor&, int64_t, ops::BlockOrder)>
Tensor move_blocks(const Call& call) {
  return ops::channels_last(move(ops::channels_first(call.input(0)),
                                 call.attribute<int64_t>("block_size"),
                                 ops::BlockOrder::blocks_first));
}

}  // namespace

Window window_over(const Call& call, const Tensor& x, const Shape& sizes) {
  require(x.rank() == sizes.size() + 2, "it takes an image with {} axes", sizes.size() + 2);
  Window window;
  for (const char axis : std::string_view("dhw").substr(3 - sizes.size())) {
    const WindowAxis along{.size = sizes[window.size()],
                           .stride = call.attribute<int64_t>(fmt::format("stride_{}", axis)),
                           .dilation = call.integer(fmt::format("dilation_{}", axis), 1)};
    require(along.size > 0 && along.stride > 0 && along.dilation > 0,
            "its sizes, strides and dilations must be positive");
    window.push_back(along);
  }
  const int64_t padding = call.attribute<int64_t>("padding");
  require(padding <= 1, "there is no padding {}", padding);
  return padding == 0 ? ops::with_same_padding(window, x, ops::OddPadding::after) : window;
}

Family window_operators() {
  return {
      {"AVERAGE_POOL_2D", average_pool},
      {"DEPTH_TO_SPACE", move_blocks<ops::depth_to_space>},
      {"L2_POOL_2D", root_mean_square_pool},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_norm},
      {"MAX_POOL_2D", maximum_pool},
      {"RESIZE_BILINEAR", resize_bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", resize_nearest},
      {"SPACE_TO_DEPTH", move_blocks<ops::space_to_depth>},
  };
}

}  // namespace tercel::tflite
