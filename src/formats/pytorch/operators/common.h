#pragma once

// What the files of operators share.

#include "core/fail.h"
#include "core/shapes.h"
#include "formats/pytorch/operators/arguments.h"
#include "ops/axes.h"
#include "tercel/array_api.h"

namespace tercel::pytorch {

using Args = const Arguments&;
using Tensors = std::vector<Tensor>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

inline Tensor first_argument(Args a) { return a.self(); }

inline Tensor flattened(const Tensor& x) { return reshape(x, {x.size()}); }

/// For the operators that take a tensor without axes for a list of one.
inline Tensor with_an_axis(const Tensor& x) { return x.rank() == 0 ? flattened(x) : x; }

/// The weights of attention, with zeros for a query that sees no key, in the form that rules fuse.
inline Tensor without_nan(const Tensor& weights) { return where(isnan(weights), 0, weights); }

inline Tensor with_bias(const Tensor& y, const Tensor& bias) { return bias ? y + bias : y; }

inline void expect_inference(bool is_training) {
  if (is_training) {
    fail(ErrorCode::unsupported, "the model was saved in training mode; call eval() before that");
  }
}

/// `x` times the argument of that name, if there is one.
inline Tensor scaled(Args a, const Tensor& x, std::string_view name) {
  if (!a.has(name) || (a.is_fixed(name) && a.real(name) == 1)) return x;
  return xp::multiply(x, a.as(x.dtype(), name));
}

/// Applies a layer over `axes` spatial axes to images, or to one image without a batch axis.
template <class Layer>
Tensor on_images(const Tensor& x, int axes, const Layer& layer) {
  require(x.rank() == axes + 1 || x.rank() == axes + 2, "it takes {} or {} axes, not {}", axes + 1,
          axes + 2, x.shape());
  return x.rank() == axes + 2 ? layer(x) : squeeze(layer(expand_dims(x, 0)), 0);
}

/// Of the matrices in the last two axes. `offset` counts upward from the main one.
Tensor diagonal_of(const Tensor& matrices, int64_t offset);

/// With the arguments "stride", "dilation" and "padding".
Window window_of(Args a, const Shape& sizes);

/// With the arguments of `conv2d`.
Tensor convolve(Args a);

/// Of any order, infinite ones too.
Tensor vector_norm(const Tensor& x, double order, const Axes& axes, bool keepdims);

/// x @ weight^T + bias, where the bias is optional.
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);

/// Over the last axes, with an optional weight and bias.
Tensor affine_layer_norm(const Tensor& x, int axes, const Tensor& weight, const Tensor& bias,
                         double epsilon);

/// The entries of an index list, with masks as the coordinates of what they select.
std::vector<xp::Index> key_of(Args a, const Shape& indexed);

/// What `base` holds once `value` is written to `view(base)`.
Tensor written_through(const Tensor& base, const std::function<Tensor(const Tensor&)>& view,
                       const Tensor& value);

}  // namespace tercel::pytorch
