// Rules that put matmul and convolution on 8-bit integers, whichever way a model says so.

#include "graph/quantized.h"

#include <algorithm>

#include "core/shapes.h"
#include "passes/match.h"
#include "passes/rules/rules.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

/// (bytes - zero_point) * scale. An integer operand has no scale.
struct Coded {
  Tensor bytes;
  Tensor zero_point;
  Tensor scale;
};

std::optional<Coded> as_centered(const Tensor& x) {
  const bool subtracts = is(x, BinaryFunction::subtract);
  const Tensor& wide = subtracts ? input_of(x) : x;
  if (!is<kind::Cast>(wide) || !is_byte(input_of(wide).dtype()) || wide.shape() != x.shape())
    return {};
  const Tensor& bytes = input_of(wide);
  if (!subtracts) return Coded{bytes, scalar(bytes.dtype(), 0)};
  const Tensor& zero = input_of(x, 1);
  if (is<kind::Cast>(zero) && input_of(zero).dtype() == bytes.dtype())
    return Coded{bytes, input_of(zero)};
  // A small constant has been folded, and fits if it survives the way back.
  const auto* literal = as<kind::Constant>(zero);
  if (literal == nullptr || literal->weight->resident() == nullptr) return {};
  const int64_t lowest = bytes.dtype() == DType::i8 ? -128 : 0;
  for (const int64_t value : literal->weight->resident()->to_integers()) {
    if (value < lowest || value > lowest + 255) return {};
  }
  return Coded{bytes, cast(zero, bytes.dtype())};
}

/// `parameter`, with as many axes as the tensor that it describes.
Tensor aligned(const Tensor& parameter, int rank) {
  Shape shape = parameter.shape();
  while (shape.size() < rank) shape.insert(0, 1);
  return reshape(parameter, shape);
}

std::optional<Coded> as_dequantized(const Tensor& x, int views_left = 2) {
  if (is<kind::Dequantize>(x) && input_of(x).shape() == x.shape()) {
    return Coded{input_of(x, 0), input_of(x, 2), input_of(x, 1)};
  }
  if (views_left == 0 || !is<kind::Transpose, kind::Reshape>(x)) return {};
  std::optional<Coded> coded = as_dequantized(input_of(x), views_left - 1);
  if (!coded) return {};
  for (Tensor* parameter : {&coded->zero_point, &coded->scale}) {
    if (parameter->size() == 1) {
      *parameter = reshape(*parameter, {});
    } else if (const auto* transpose = as<kind::Transpose>(x)) {
      *parameter = permute_dims(aligned(*parameter, x.rank()), transpose->order);
    } else {
      return {};
    }
  }
  coded->bytes = make_node(x.node().kind, {coded->bytes}, coded->bytes.dtype(), x.shape());
  return coded;
}

/// A parameter of the weights, reshaped to broadcast along the layer's features. No tensor if it
/// varies along anything else.
Tensor along_features(const Tensor& parameter, const Tensor& layer) {
  if (parameter.size() == 1) return reshape(parameter, {});
  const bool is_conv = is<kind::Conv>(layer);
  const int64_t count = aligned(parameter, input_of(layer, 1).rank()).extent(is_conv ? 0 : -1);
  if (count != parameter.size()) return {};
  Shape shape = Shape::filled(layer.rank() - feature_axis(layer), 1);
  shape[0] = count;
  return reshape(parameter, shape);
}

Tensor integer_layer(const Tensor& layer, const Coded& a, const Coded& b) {
  const Tensor b_zeros = along_features(b.zero_point, layer);
  if (a.zero_point.size() != 1 || !b_zeros) return {};
  return quantized_layer(layer, a.bytes, b.bytes, reshape(a.zero_point, {}), b_zeros);
}

/// The products that go into each result.
int64_t depth_of(const Tensor& layer) {
  const Tensor& weights = input_of(layer, 1);
  return is<kind::Conv>(layer) ? weights.size() / layer.extent(1) : weights.extent(-2);
}

/// Whether `x` dequantizes with one known scale, which keeps all the bytes apart and in order.
bool decodes_in_order(const Tensor& x) {
  if (!is<kind::Dequantize>(x) || input_of(x).shape() != x.shape() || input_of(x, 2).size() != 1)
    return false;
  const double scale = scalar_value(input_of(x, 1)).value_or(0);
  return scale > 0x1p-100 && scale < 0x1p100;
}

constexpr int64_t largest_product = int64_t{255} * 255;

}  // namespace

Tensor fuse_integer_layer(const Tensor& x, const Context&) {
  if (!is<kind::MatMul, kind::Conv>(x) || x.dtype() != DType::i32 || x.size() == 0) return {};
  const std::optional<Coded> a = as_centered(input_of(x, 0));
  const std::optional<Coded> b = as_centered(input_of(x, 1));
  return a && b ? integer_layer(x, *a, *b) : Tensor();
}

Tensor quantize_layer(const Tensor& x, const Context& context) {
  if (!is<kind::MatMul, kind::Conv>(x) || x.size() == 0 || !is_constant(input_of(x, 1))) return {};
  if (depth_of(x) * largest_product >= int64_t{1} << 31) return {};
  const std::optional<Coded> a = as_dequantized(input_of(x, 0));
  const std::optional<Coded> b = a ? as_dequantized(input_of(x, 1)) : std::nullopt;
  if (!b || a->scale.size() != 1) return {};
  const auto& prefers_floats = context.options.is_faster_on_floats;
  if (prefers_floats && prefers_floats(x)) return {};
  const Tensor sums = integer_layer(x, *a, *b);
  const Tensor scales = along_features(b->scale, x);
  if (!sums || !scales) return {};
  return cast(sums, DType::f32) * (reshape(a->scale, {}) * scales);
}

// A float layer over dequantized weights leaves their scale to its epilogue, so they can stay
// bytes.
Tensor scale_after_layer(const Tensor& x, const Context&) {
  if (!is<kind::MatMul, kind::Conv>(x) || x.size() == 0 || !is_constant(input_of(x, 1))) return {};
  const std::optional<Coded> b = as_dequantized(input_of(x, 1));
  if (!b || b->bytes.dtype() != DType::i8 || !is_uniformly(b->zero_point, 0)) return {};
  const Tensor scales = along_features(b->scale, x);
  if (!scales) return {};
  return with_inputs(x, {input_of(x, 0), cast(b->bytes, DType::f32)}) * scales;
}

Tensor pool_before_dequantizing(const Tensor& x, const Context&) {
  const auto* pool = as<kind::Pool>(x);
  if (pool == nullptr || pool->function != kind::Pool::Function::max) return {};
  // A window that holds only padding gives minus infinity, which no byte stands for.
  const Tensor& decoded = input_of(x);
  if (!decodes_in_order(decoded) || decoded.size() == 0 || !always_touches_image(pool->window)) {
    return {};
  }
  return dequantize_bytes(max_pool(input_of(decoded), pool->window), input_of(decoded, 1),
                          input_of(decoded, 2));
}

Tensor drop_requantizing(const Tensor& x, const Context&) {
  if (!is<kind::Quantize>(x) || !decodes_in_order(input_of(x))) return {};
  const Tensor& decoded = input_of(x);
  const auto is_kept = [&](int operand) {
    return same(input_of(x, operand), input_of(decoded, operand));
  };
  return is_kept(1) && is_kept(2) ? input_of(decoded) : Tensor();
}

// An integer bias is added after the conversion, where kernels add a bias.
Tensor convert_before_bias(const Tensor& x, const Context& context) {
  if (!is<kind::Cast>(x) || x.dtype() != DType::f32 || context.is_shared(input_of(x))) return {};
  if (as<kind::Cast>(x)->keeps_bits) return {};
  const auto sum =
      sides_of(input_of(x), BinaryFunction::add, is<kind::QuantizedConv, kind::QuantizedMatMul>);
  if (!sum || !is_constant(sum->other) || !is_per_feature(sum->other, sum->chosen)) return {};
  return cast(sum->chosen, DType::f32) + cast(sum->other, DType::f32);
}

}  // namespace tercel::rules
