#include "backends/near_misses.h"

#include <limits>

#include "core/shapes.h"
#include "graph/adjoints.h"
#include "ops/images.h"
#include "ops/quantization.h"

namespace tercel::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

class Patterns {
 public:
  Patterns(Dice& dice, Tensors& inner) : s_(dice), inner_(inner) {}

  Tensor any() {
    switch (s_.between(0, 15)) {
      case 0: return activation();
      case 1: return normalization();
      case 2: return attention_layer();
      case 3: return scaled_layer();
      case 4: return flattened_layer();
      case 5: return gated_conv();
      case 6: return padded_conv();
      case 7: return long_conv();
      case 8: return integer_layer();
      case 9: return quantized_layer();
      case 10: return blocked_layer();
      case 11: return unpooling();
      case 12: return summed_products();
      case 13: return channels_last_layers();
      case 14: return keras_normalization();
      default: return byte_pool();
    }
  }

 private:
  bool misses() { return s_.chance(6); }
  int64_t few() { return s_.between(1, 5); }
  Tensor noted(const Tensor& x) { return inner_.emplace_back(x); }
  Tensor number(double value) {
    return full(DType::f32, Shape::filled(static_cast<int>(s_.between(0, 1)), 1), value);
  }

  /// A shape that broadcasts to `x`, and varies along one axis: as a rule `axis`.
  Shape along(const Tensor& x, int64_t axis) {
    if (misses()) axis = s_.between(0, x.rank() - 1);
    Shape shape = Shape::filled(x.rank(), 1);
    shape[static_cast<int>(axis)] = x.extent(axis);
    return shape;
  }

  Tensor activation() {
    const Tensor x = s_.fresh({s_.extent(), s_.extent()});
    const Tensor cube = s_.chance(2) ? pow(x, misses() ? 2 : 3) : x * x * x;
    const Tensor other = misses() ? s_.fresh(x.shape()) : x;
    switch (s_.between(0, 2)) {
      case 0:
        return other * 0.5 *
               (1 + noted(tanh((x + cube * (misses() ? 0.0447 * 2 : 0.044715)) * 0.7978845608)));
      case 1: return other * noted(clip(x * (misses() ? 0.2 : 1.0 / 6) + 0.5, 0, 1));
      default:
        return misses() ? number(1) / (abs(x) + 1)
                        : pow(x * number(1), number(1)) / full(DType::f32, {few(), 1, 1}, 1);
    }
  }

  Tensor normalization() {
    const Tensor x = s_.fresh({few(), s_.extent(), s_.extent()});
    const Axes axes = s_.chance(2) ? Axes{2} : Axes{1, 2};
    const Tensor d = noted(x - mean(misses() ? s_.fresh(x.shape()) : x, axes, true));
    const Tensor variance = noted(mean(misses() ? d * d * d * d : pow(d, 2), axes, true));
    if (misses()) return d / (sqrt(variance) + 0.1);
    const Tensor y =
        s_.chance(2) ? d * pow(variance + 0.1, misses() ? -1 : -0.5) : 1 / sqrt(variance + 0.1) * d;
    return noted(y) * s_.fresh(along(x, 2)) + s_.fresh(along(x, 2));
  }

  Tensor keras_normalization() {
    const Tensor x = s_.fresh({few(), few(), s_.extent()});
    const Tensor center = noted(mean(x, {2}, true));
    const Tensor y = s_.chance(2) ? x : x - center;
    const Tensor drift = mean(y, {misses() ? 1 : 2}, true);
    const Tensor variance = maximum(mean(y * y, {2}, true) - drift * drift, misses() ? 0.5 : 0);
    const Tensor factor = noted(1 / sqrt(variance + 0.1) * s_.weight(along(x, 2)));
    const Tensor offset = s_.weight(along(x, 2));
    switch (s_.between(0, 2)) {
      case 0: return (x - center) * factor;
      case 1: return x * factor + (offset - (misses() ? drift : center) * factor);
      default: return x * factor + ((misses() ? center : -center) * factor + offset);
    }
  }

  Tensor channels_last_layers() {
    const bool is_sequence = s_.chance(3);
    const auto layer = [&](const Tensor& x) {
      const Tensor image = ops::channels_first(is_sequence ? expand_dims(x, 1) : x);
      const Window window{is_sequence ? WindowAxis() : WindowAxis{2, 1, 1, 1, 0}, {3, 1, 1, 1, 1}};
      const Tensor y = ops::channels_last(
          misses() ? max_pool(image, window)
                   : conv(image, s_.weight({few(), x.extent(-1), window[0].size, 3}), window));
      return noted(is_sequence ? squeeze(y, 1) : y);
    };
    const auto padded = [&](const Tensor& x) {
      return ops::pad_axis(x, s_.between(1, x.rank() - 1), 1, s_.between(0, 2), misses() ? 1 : 0);
    };
    Tensor y = layer(padded(s_.fresh(is_sequence ? Shape{2, 5, few()} : Shape{2, 3, 4, few()})));
    for (int64_t steps = few(); steps > 0; --steps) {
      const int64_t axis = s_.between(0, y.rank() - 1);
      switch (s_.between(0, 5)) {
        case 0: y = relu(y + s_.fresh({y.extent(-1)})); break;
        case 1: y = y * tanh(mean(y, {static_cast<int>(axis)}, true)); break;
        case 2: y = concat(Tensors{y, s_.chance(2) ? -y : s_.fresh(y.shape())}, axis); break;
        case 3: y = ops::flip(padded(y), axis); break;
        case 4: y = y + s_.fresh(y.shape()); break;
        default: y = layer(y) / 4;
      }
      noted(y);
    }
    return y;
  }

  Tensor attention_layer() {
    const int64_t batch = s_.between(1, 2);
    const int64_t heads = s_.between(1, 3);
    const int64_t copies = s_.between(1, 3);
    const int64_t keys = s_.extent();
    const int64_t depth = s_.between(1, 20);
    const auto repeated = [&](int64_t features) {
      const Tensor x = s_.chance(12) && keys > 0 ? s_.poisoned({batch, heads, keys, features})
                                                 : s_.input({batch, heads, keys, features});
      return misses() ? ops::tile(x, 1, copies) : ops::repeat(x, 1, copies);
    };
    const Tensor query = s_.fresh({batch, heads * copies, s_.extent(), depth});
    const Tensor key = matrix_transpose(repeated(depth));
    Tensor scores = noted(s_.chance(2) ? matmul(query * 0.5, key * -0.5) : matmul(query, key) / 4);
    const Shape mask{s_.chance(2) ? batch : 1, s_.chance(4) ? heads * copies : 1,
                     s_.chance(2) ? query.extent(2) : 1, keys};
    const Tensor hidden = less(s_.fresh(mask), 0);
    const double floor = s_.chance(2) ? -infinity
                         : misses()   ? -1
                                      : std::numeric_limits<float>::lowest();
    if (s_.chance(2))
      scores = s_.chance(2) ? where(hidden, floor, scores) : where(hidden, scores, floor);
    if (s_.chance(2))
      scores = scores + (s_.chance(2) ? s_.fresh(mask) : where(hidden, number(-infinity), 0));
    Tensor weights = noted(softmax(misses() ? scores * 2 : scores, misses() ? 2 : 3));
    if (s_.chance(3)) weights = where(isnan(weights), misses() ? 0.25 : 0, weights);
    return matmul(weights, repeated(s_.between(1, 20)));
  }

  Tensor scaled_layer() {
    const bool convolves = s_.chance(2);
    const int64_t depth = few();
    Tensor y = convolves
                   ? conv(s_.fresh({s_.between(1, 2), depth, few(), few()}),
                          s_.weight({s_.between(1, 20), depth, 3, 3}), square(3, 1, 1))
                   : matmul(s_.fresh({few(), few(), depth}), s_.weight({depth, s_.between(1, 20)}));
    for (int64_t steps = few(); steps > 0; --steps) {
      const Tensor operand =
          s_.chance(3) ? number(misses() ? 0 : -1.5) : s_.weight(along(y, convolves ? 1 : 2));
      noted(y);
      switch (s_.between(0, 5)) {
        case 0: y = y * operand; break;
        case 1: y = y / (abs(operand) + 0.5); break;
        case 2: y = misses() ? operand - y : y - operand; break;
        case 3: y = s_.chance(2) ? relu(y) : silu(y); break;
        case 4: y = y + s_.fresh(y.shape()); break;
        default: y = operand + y;
      }
    }
    return y;
  }

  Tensor flattened_layer() {
    const Shape rows{few(), few(), few()};
    const int64_t columns = 2 * few();
    const Tensor y =
        noted(matmul(ops::merge_axes(s_.fresh(rows), 0, 2), s_.weight({rows[2], columns})));
    if (s_.chance(3))
      return ops::split_axis(y, 1, 2) + s_.weight(misses() ? Shape{2, 1} : Shape{2, columns / 2});
    const Tensor biased = y + s_.weight(along(y, 1));
    return gelu(reshape(biased, misses() ? Shape{rows[0], 2 * rows[1], columns / 2}
                                         : Shape{rows[0], rows[1], columns}));
  }

  Tensor gated_conv() {
    const Tensor x = s_.fresh({misses() ? 2 : 1, few(), 6, 7});
    Shape gate = along(x, 1);
    if (s_.chance(2)) gate[0] = x.extent(0);
    const Tensor gated = noted(x * sigmoid(s_.fresh(gate)));
    return conv(gated, s_.weight({few(), x.extent(1), 1, 1}),
                square(1, misses() ? 2 : 1, misses() ? 1 : 0));
  }

  Tensor padded_conv() {
    const int64_t least = misses() ? -1 : 0;
    const Tensor x = noted(pad(s_.fresh({1, few(), 6, 7}),
                               {0, misses() ? 1 : 0, s_.between(least, 2), s_.between(least, 2)},
                               {misses() ? 1 : 0, 0, s_.between(least, 2), 1}, misses() ? 0.5 : 0));
    const Window window = square(3, s_.between(1, 2), s_.between(0, 1));
    return misses() ? max_pool(x, window) : conv(x, s_.weight({few(), x.extent(1), 3, 3}), window);
  }

  // Wide enough, now and then, for Winograd's forms.
  Tensor long_conv() {
    const int64_t channels = s_.chance(8) ? s_.between(30, 50) : few();
    const WindowAxis line{s_.between(2, 8), misses() ? 2 : 1, s_.between(1, 3), s_.between(0, 9),
                          s_.between(0, 9)};
    const WindowAxis other{s_.between(1, 2), s_.between(1, 2), s_.between(1, 2), s_.between(0, 2),
                           2};
    const int64_t length = line.reach() + s_.between(0, 30);
    const bool is_down = s_.chance(2);
    const Window window = is_down ? Window{line, other} : Window{other, line};
    const Tensor x = s_.fresh({1, channels, is_down ? length : 2, is_down ? 2 : length});
    return conv(x, s_.weight({s_.between(1, 33), channels, window[0].size, window[1].size}),
                window) /
           8;
  }

  DType byte_type() { return s_.chance(2) ? DType::u8 : DType::i8; }

  Tensor layer_of(bool convolves, const Tensor& x, const Tensor& weights) {
    return noted(convolves ? conv(x, weights, square(2, 1, s_.between(0, 1))) : matmul(x, weights));
  }

  Tensor integer_layer() {
    const bool convolves = s_.chance(2);
    const int64_t depth = s_.between(1, 9);
    const auto centered = [&](const Tensor& x, const Shape& zeros) {
      const Tensor wide = cast(x, DType::i32);
      return misses() ? wide - (s_.chance(2) ? 300 : -7)
                      : wide - cast(constant(s_.array(zeros, x.dtype())), DType::i32);
    };
    const Tensor x = s_.input(convolves ? Shape{1, depth, 4, 3} : Shape{few(), depth}, byte_type());
    const Tensor weights = constant(
        s_.array(convolves ? Shape{few(), depth, 2, 2} : Shape{depth, few()}, byte_type()));
    const Tensor a = centered(x, misses() ? along(x, 1) : Shape());
    const Tensor b = centered(weights, along(weights, convolves ? 0 : 1));
    const Tensor sums = convolves ? conv(a, b, square(2, 1, 1)) : matmul(a, b);
    return cast(sums + constant(s_.array(along(sums, 1), DType::i32)), DType::f32) / 65536;
  }

  Tensor quantized_layer() {
    const bool convolves = s_.chance(2);
    const int64_t depth = s_.between(1, 9);
    const auto decoded = [&](const Tensor& x, const Shape& shape) {
      const Array zeros =
          s_.chance(2) ? Array::zeros(x.dtype(), shape) : s_.array(shape, x.dtype());
      return noted(ops::dequantize(x, {s_.weight(shape) / 64, constant(zeros)}));
    };
    const Tensor bytes =
        s_.input(convolves ? Shape{1, depth, 4, 3} : Shape{few(), depth}, byte_type());
    const Tensor x = s_.chance(3) ? s_.fresh(bytes.shape())
                                  : decoded(bytes, misses() ? along(bytes, 1) : Shape());
    const bool is_turned = !convolves && s_.chance(2);
    const Tensor weights = constant(s_.array(convolves   ? Shape{few(), depth, 2, 2}
                                             : is_turned ? Shape{few(), depth}
                                                         : Shape{depth, few()},
                                             byte_type()));
    const Tensor b =
        decoded(weights, s_.chance(3) ? Shape() : along(weights, convolves || is_turned ? 0 : 1));
    return layer_of(convolves, x, is_turned ? matrix_transpose(b) : b);
  }

  Tensor blocked_layer() {
    const int64_t block = misses() ? 12 : 16;
    const int64_t blocks = s_.between(1, 3);
    const int64_t depth = blocks * block - s_.between(0, 1) * 5;
    const int64_t columns = s_.between(1, 20);
    const DType dtype = byte_type();
    const auto expanded = [&](const Tensor& x) {
      return slice(misses() ? ops::tile(x, 0, block) : ops::repeat(x, 0, block), 0, 0, depth);
    };
    const Tensor scales = expanded(s_.weight({blocks, columns}) / 256);
    const Tensor zeros = s_.chance(2) ? scalar(dtype, misses() ? 3 : 0)
                                      : expanded(constant(s_.array({blocks, columns}, dtype)));
    const Tensor weights =
        ops::dequantize(constant(s_.array({depth, columns}, dtype)), {scales, zeros});
    return matmul(s_.fresh({s_.extent(), depth}), noted(weights));
  }

  Tensor byte_pool() {
    const Tensor x = s_.input({1, few(), 4, 5}, byte_type());
    const Tensor bytes = s_.chance(2) ? x - 60 : x;
    const Window window = square(2, s_.between(1, 2), s_.between(0, misses() ? 2 : 1));
    if (s_.chance(3)) return cast(max_pool(bytes, window), DType::f32) / 64;
    const ops::Quantization coding{scalar(DType::f32, misses() ? -0.03 : 0.03),
                                   scalar(x.dtype(), 7)};
    const ops::Quantization again{misses() ? scalar(DType::f32, 0.01) : coding.scale,
                                  misses() ? scalar(x.dtype(), 9) : coding.zero_point};
    const Tensor pooled = noted(max_pool(noted(ops::dequantize(bytes, coding)), window));
    return ops::dequantize(ops::quantize(pooled, again, x.dtype()), again);
  }

  Tensor unpooling() {
    const Tensor x = s_.input({few(), few(), 4, 5});
    const Window window = square(2, s_.between(1, 2), s_.between(0, misses() ? 2 : 1));
    const Tensor y = noted(unpool_largest(x, s_.fresh(max_pool(x, window).shape()), window));
    const Tensor tested = misses() ? s_.input(x.shape()) : x;
    if (s_.chance(2)) return where(less_equal(tested, 0.5), misses() ? 1 : 0, y);
    return sum(y, misses() ? Axes{0, 2} : s_.chance(2) ? Axes{0, 2, 3} : Axes{1, 2, 3});
  }

  Tensor summed_products() {
    const bool is_image = s_.chance(2);
    const int64_t features = s_.between(16, 40);
    const Tensor x = s_.fresh(is_image ? Shape{2, features, few(), 3} : Shape{3, few(), features});
    const Tensor product = noted(x * s_.fresh(misses() ? along(x, 1) : x.shape()));
    const Axes axes = misses() ? Axes{0} : is_image ? Axes{0, 2, 3} : Axes{0, 1};
    return misses() ? max(product, axes) : s_.chance(2) ? mean(product, axes) : sum(product, axes);
  }

  Dice& s_;
  Tensors& inner_;
};

}  // namespace

Tensor pattern_or_near_miss(Dice& dice, Tensors& inner) { return Patterns(dice, inner).any(); }

}  // namespace tercel::testing
