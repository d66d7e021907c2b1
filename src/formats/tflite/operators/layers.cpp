// Operators with weights. A hybrid one has integer weights and float inputs, which it rounds to
// bytes as it runs, with a scale for each row or image.

#include <array>

#include "core/shapes.h"
#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "formats/tflite/operators/windows.h"
#include "graph/node.h"
#include "ops/conv_transpose.h"
#include "ops/images.h"
#include "ops/padding.h"

namespace tercel::tflite {
namespace {

bool is_hybrid(const Call& call, int input) {
  return call.input(input).dtype() == DType::f32 && quantization_of(call, Side::input, 1).scale;
}

struct Rounded {
  Tensor bytes;
  ops::Quantization quantization;
};

/// With one quantization for all of `axes`.
Rounded rounded(const Tensor& x, const Axes& axes, bool asymmetric) {
  ops::Quantization quantization;
  if (asymmetric) {
    quantization = ops::fit_uint8(x, axes);
  } else {
    const Tensor reach = max(abs(x), axes, true);
    quantization = {where(equal(reach, 0), 1, reach / 127), scalar(DType::u8, 128)};
  }
  return {ops::quantize(x, quantization, DType::u8), quantization};
}

Tensor image_operand(const Call& call, int input, bool asymmetric) {
  Tensor x = ops::channels_first(real(call, input));
  if (!is_hybrid(call, input)) return x;
  const auto [bytes, quantization] = rounded(x, axis_range(1, x.rank()), asymmetric);
  return ops::dequantize(bytes, quantization);
}

/// An integer bias is in units of the products.
Tensor with_bias(const Call& call, const Tensor& y, int bias_input, int data_input = 0) {
  if (!call.has_input(bias_input)) return y;
  const Tensor bias = reshape(call.input(bias_input), {y.extent(-1)});
  if (is_float(bias.dtype())) return y + cast(bias, y.dtype());
  const Tensor data_scale = quantization_of(call, Side::input, data_input).scale;
  const Tensor weight_scales = quantization_of(call, Side::input, 1).scale;
  require(data_scale && weight_scales, "its bias is an integer, but its operands have no scales");
  return y + cast(bias, DType::f32) * (data_scale * reshape(weight_scales, {-1}));
}

/// `x` times the second operand, which is `transposed` if its rows are the features.
Tensor product(const Call& call, const Tensor& x, bool transposed) {
  const auto upright = [&](const Tensor& w) {
    return transposed && w.rank() >= 2 ? matrix_transpose(w) : w;
  };
  const Tensor weights = upright(real(call, 1));
  if (!is_hybrid(call, 0)) return matmul(x, cast(weights, x.dtype()));
  const auto [bytes, rows] = rounded(x, {-1}, flag(call, "asymmetric"));
  const auto [scales, zero_points] = quantization_of(call, Side::input, 1);
  if (rows.scale.size() == 1 || (scales.size() > 1 && upright(scales).extent(-1) == 1)) {
    return matmul(ops::dequantize(bytes, rows), weights);
  }
  // Kernels take one zero point, so each row's own is allowed for afterwards.
  const Tensor codes = upright(call.input(1));
  const Tensor centered = ops::centered(is_minute(codes.dtype()) ? cast(codes, DType::i8) : codes,
                                        is_minute(codes.dtype()) ? Tensor() : upright(zero_points));
  const Tensor sums = matmul(ops::centered(bytes, scalar(DType::u8, 128)), centered);
  const Tensor offsets = 128 - cast(rows.zero_point, DType::f32);
  const Tensor totals = cast(sum(centered, {-2}, true), DType::f32) * upright(scales);
  return (cast(sums, DType::f32) * upright(scales) + offsets * totals) * rows.scale;
}

Tensor fully_connected(const Call& call) {
  if (flag(call, "shuffled")) fail(ErrorCode::unsupported, "Tercel lacks shuffled weights");
  const Shape& weights = call.input(1).shape();
  require(weights.size() == 2, "its weights are no matrix");
  Tensor x = real(call, 0);
  if (x.rank() < 2 || x.extent(-1) != weights[1]) x = reshape(x, {-1, weights[1]});
  const Tensor y = finished(call, with_bias(call, product(call, x, true), 2));
  if (!flag(call, "keep_dims")) return ops::merge_axes(y, 0, y.rank() - 1);
  return call.input(0).rank() == 1 ? squeeze(y, 0) : y;
}

Tensor batch_matmul(const Call& call) {
  require(call.input(0).rank() >= 2 && call.input(1).rank() >= 2, "its operands are no matrices");
  const Tensor a = flag(call, "transpose_a") ? matrix_transpose(real(call, 0)) : real(call, 0);
  if (is_float(a.dtype())) return stored(call, product(call, a, flag(call, "transpose_b")));
  fail(ErrorCode::unsupported, "Tercel lacks products of integers without scales");
}

/// `weights` is [outputs, channels / groups, window...].
Tensor convolve(const Call& call, const Tensor& weights, bool asymmetric) {
  const Tensor x = image_operand(call, 0, asymmetric);
  require(weights.extent(1) > 0, "its weights have no channels");
  const Window window = window_over(call, x, weights.shape().range(2, weights.rank()));
  const Tensor y = conv(x, weights, window, x.extent(1) / weights.extent(1));
  return finished(call, with_bias(call, ops::channels_last(y), 2));
}

Tensor conv_2d(const Call& call) {
  const Tensor scales = quantization_of(call, Side::input, 1).scale;
  return convolve(call, permute_dims(real(call, 1), {0, 3, 1, 2}), scales && scales.size() > 1);
}

Tensor depthwise_conv_2d(const Call& call) {
  return convolve(call, permute_dims(real(call, 1), {3, 0, 1, 2}), true);
}

Tensor conv_3d(const Call& call) {
  return convolve(call, permute_dims(real(call, 1), {4, 3, 0, 1, 2}), true);
}

/// `weights` is [channels, outputs, window...], and `window` lies over the result.
Tensor spread(const Tensor& x, const Tensor& weights, const Window& window, const Shape& extents) {
  return ops::channels_last(ops::conv_transpose(x, weights, window, extents, 1));
}

Tensor transposed_conv(const Call& call, const Axes& weight_order) {
  const Tensor weights = permute_dims(real(call, 1), weight_order);
  const Tensor result = ops::channels_first(full(DType::f32, shape_input(call, 0), 0));
  const Window window = window_over(call, result, weights.shape().range(2, weights.rank()));
  const Tensor y =
      spread(image_operand(call, 2, true), weights, window, result.shape().range(2, result.rank()));
  return finished(call, with_bias(call, y, 3, 2));
}

Tensor transposed_conv_2d(const Call& call) { return transposed_conv(call, {3, 0, 1, 2}); }
Tensor transposed_conv_3d(const Call& call) { return transposed_conv(call, {4, 3, 0, 1, 2}); }

/// MediaPipe's. Its options are a C struct: the padding, 1 for "same", and then two strides.
Tensor transposed_conv_with_bias(const Call& call) {
  const auto& bytes = call.attribute<std::string>("bytes");
  std::array<int32_t, 3> options{};
  require(bytes.copy(reinterpret_cast<char*>(options.data()), sizeof(options)) == sizeof(options) &&
              options[1] > 0 && options[2] > 0,
          "its options hold no strides");
  const Tensor x = ops::channels_first(call.input(0));
  const Tensor weights = permute_dims(call.input(1), {3, 0, 1, 2});
  Window window;
  Shape extents;
  for (const int axis : {2, 3}) {
    WindowAxis along{.size = weights.extent(axis), .stride = options.at(4 - axis)};
    const int64_t padding =
        options[0] == 1 ? std::max<int64_t>(along.size - (x.extent(axis) - 1) % along.stride - 1, 0)
                        : 0;
    along.pad_before = padding / 2;
    extents.push_back(element_count({along.stride, x.extent(axis) - 1}) + along.size - padding);
    window.push_back(along);
  }
  return with_bias(call, spread(x, weights, window, extents), 2);
}

}  // namespace

Family layer_operators() {
  return {
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", conv_2d},
      {"CONV_3D", conv_3d},
      {"CONV_3D_TRANSPOSE", transposed_conv_3d},
      {"Convolution2DTransposeBias", transposed_conv_with_bias},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
      {"FULLY_CONNECTED", fully_connected},
      {"TRANSPOSE_CONV", transposed_conv_2d},
  };
}

}  // namespace tercel::tflite
