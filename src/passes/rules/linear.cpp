// Rules around layers with weights: matmul and convolution.

#include <algorithm>
#include <cmath>

#include "passes/match.h"
#include "passes/rules/rules.h"
#include "reference/reference.h"
#include "tercel/functions.h"

namespace tercel::rules {
namespace {

/// layer * scale + bias, with one constant a feature. Either may be absent. It is the form that
/// kernels apply in registers, so a batch norm costs nothing and the weights stay as they are.
struct Affine {
  Tensor layer;
  Tensor scale;
  Tensor bias;

  /// The layer itself, whose sums may be integers.
  const Tensor& anchor() const { return is<kind::Cast>(layer) ? input_of(layer) : layer; }

  Tensor build() const {
    const Tensor scaled = scale ? layer * scale : layer;
    return bias ? scaled + bias : scaled;
  }
};

std::optional<Affine> as_affine(const Tensor& x) {
  Affine affine{x};
  if (const auto sum = sides_of(affine.layer, BinaryFunction::add, is_constant)) {
    affine = {sum->other, {}, sum->chosen};
  }
  if (const auto product = sides_of(affine.layer, BinaryFunction::multiply, is_constant)) {
    affine = {product->other, product->chosen, affine.bias};
  }
  const Tensor& layer = affine.anchor();
  if (as_conv(layer) == nullptr && !(is_matmul(layer) && is_constant(input_of(layer, 1))))
    return {};
  for (const Tensor& operand : {affine.scale, affine.bias}) {
    if (operand && !is_per_feature(operand, layer)) return {};
  }
  return affine;
}

// Regrouping around a constant that is, or overflows to, infinity could make a NaN of it.
bool is_finite(const Tensor& constant) {
  if (!constant) return true;
  const Array values = reference::evaluate(constant);
  return std::ranges::all_of(values.values<float>(), [](float v) { return std::isfinite(v); });
}

}  // namespace

Tensor fold_scale_and_bias(const Tensor& x, const Context& context) {
  const auto* binary = as<kind::Binary>(x);
  if (binary == nullptr || binary->function > BinaryFunction::divide) return {};
  if (x.dtype() != DType::f32 || is_constant(x) || as_affine(x)) return {};
  const bool adds = binary->function <= BinaryFunction::subtract;
  const bool inverts = is(x, BinaryFunction::subtract) || is(x, BinaryFunction::divide);
  const size_t variable = !inverts && is_constant(input_of(x, 0)) ? 1 : 0;
  Tensor operand = input_of(x, 1 - variable);
  if (!is_constant(operand) || context.is_shared(input_of(x, variable))) return {};
  std::optional<Affine> affine = as_affine(input_of(x, variable));
  if (!affine || !is_per_feature(operand, affine->anchor())) return {};

  if (inverts) operand = adds ? -operand : 1 / operand;
  if (adds) {
    affine->bias = affine->bias ? affine->bias + operand : operand;
  } else {
    affine->scale = affine->scale ? affine->scale * operand : operand;
    if (affine->bias) affine->bias = affine->bias * operand;
  }
  return is_finite(affine->scale) && is_finite(affine->bias) ? affine->build() : Tensor();
}

// Exports of `addmm` flatten the rows for the layer and restore them after it, which would part the
// layer from its activation or its residual.
Tensor reshape_before_matmul(const Tensor& x, const Context& context) {
  if (!is<kind::Reshape>(x) || x.rank() < 2 || x.size() == 0 || is_constant(x) ||
      context.is_shared(input_of(x)))
    return {};
  std::optional<Affine> affine = as_affine(input_of(x));
  if (!affine || !is<kind::MatMul>(affine->layer) || affine->layer.rank() != 2 ||
      x.extent(-1) != affine->layer.extent(-1))
    return {};
  Shape rows = x.shape();
  rows.back() = input_of(affine->layer).extent(-1);
  affine->layer = matmul(reshape(input_of(affine->layer), rows), input_of(affine->layer, 1));
  return affine->build();
}

// Keras splits the features of a projection into heads before it adds their bias.
Tensor bias_before_reshape(const Tensor& x, const Context& context) {
  const auto sum = sides_of(x, BinaryFunction::add, is_constant);
  if (!sum || !is<kind::Reshape>(sum->other) || context.is_shared(sum->other)) return {};
  const Tensor& layer = input_of(sum->other);
  const Shape& heads = sum->chosen.shape();
  if (!is<kind::MatMul>(layer) || context.is_shared(layer) || sum->other.shape() != x.shape() ||
      sum->chosen.size() != layer.extent(-1) ||
      heads != x.shape().range(x.rank() - heads.size(), x.rank()))
    return {};
  return reshape(layer + reshape(sum->chosen, {layer.extent(-1)}), x.shape());
}

// Squeeze-excite scales each channel of an image. A 1x1 convolution after it can as well scale its
// weights, where those are far fewer.
Tensor gate_weights_instead(const Tensor& x, const Context& context) {
  const auto* attributes = as<kind::Conv>(x);
  if (attributes == nullptr || !is_pointwise(*attributes) || !is_float(x.dtype())) return {};
  const Tensor& image = input_of(x, 0);
  const Tensor& weights = input_of(x, 1);
  const auto is_gate = [&](const Tensor& y) {
    return y.rank() == x.rank() && y.size() == image.extent(1) && y.size() == y.extent(1) &&
           !is_constant(y);
  };
  const auto gated = sides_of(image, BinaryFunction::multiply, is_gate);
  if (!gated || gated->other.shape() != image.shape() || context.is_shared(image) ||
      image.size() < 4 * weights.size())
    return {};
  return with_inputs(x, {gated->other, weights * gated->chosen});
}

Tensor fold_padding_into_conv(const Tensor& x, const Context&) {
  if (!is<kind::Conv>(x) || !is<kind::Pad>(input_of(x))) return {};
  const Tensor& padded = input_of(x);
  const Tensor& image = input_of(padded);
  if (scalar_value(input_of(padded, 1)) != 0) return {};
  if (padded.shape().range(0, 2) != image.shape().range(0, 2)) return {};
  kind::Conv attributes = *as<kind::Conv>(x);
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int64_t before = as<kind::Pad>(padded)->before[axis];
    attributes.window[axis - 2].pad_before += before;
    attributes.window[axis - 2].pad_after += padded.extent(axis) - image.extent(axis) - before;
  }
  return conv(image, input_of(x, 1), attributes.window, attributes.groups);
}

}  // namespace tercel::rules
