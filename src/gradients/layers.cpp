#include "core/shapes.h"
#include "gradients/table.h"
#include "graph/adjoints.h"
#include "ops/axes.h"
#include "ops/conv_transpose.h"

namespace tercel::gradients {
namespace {

/// a^T b, summed over the leading axes too if the result is for one `matrix`. That sum is part of
/// the product, and no matrix is stored for each item of the batch.
Tensor transposed_product(const Tensor& a, const Tensor& b, const Tensor& matrix) {
  if (matrix.size() != matrix.extent(-2) * matrix.extent(-1)) return matmul(matrix_transpose(a), b);
  const auto rows = [](const Tensor& x) { return ops::merge_axes(x, 0, x.rank() - 1); };
  return reshape(matmul(matrix_transpose(rows(a)), rows(b)), matrix.shape());
}

/// Comes out lying as `b` does, so that an update of the weights transposes nothing.
Tensor right_factor_gradient(const Tensor& a, const Tensor& b, const Tensor& g) {
  if (!is<kind::Transpose>(b)) return transposed_product(a, g, b);
  return matrix_transpose(transposed_product(g, a, matrix_transpose(b)));
}

Tensor conv_input_gradient(const Tensor& x, const Tensor& weights, const Tensor& g,
                           const Window& window, int64_t groups) {
  return ops::conv_transpose(g, weights, window, x.shape().range(2, x.rank()), groups);
}

/// Gives each of `extent` positions along one axis the sum of `g` over the windows that hold it.
Tensor share_out(const Tensor& g, int axis, const WindowAxis& along, int64_t extent) {
  if (along.dilation == 1 && (along.size == along.stride || g.extent(axis) == 1)) {
    return spread(ops::repeat(g, axis, along.size), axis, -along.pad_before, 1, extent);
  }
  Window taps = Window::filled(g.rank() - 2, {});
  taps[axis - 2] = {.size = along.size, .dilation = along.dilation};
  const int64_t margin = along.reach() - 1;
  return sum_pool(spread(g, axis, margin - along.pad_before, along.stride, extent + margin), taps);
}

}  // namespace

Gradients gradient(const kind::MatMul&, const Step& step) {
  const Tensor& a = step.in[0];
  const Tensor& b = step.in[1];
  return {step.wanted[0] ? matmul(step.seed, matrix_transpose(b)) : Tensor(),
          step.wanted[1] ? right_factor_gradient(a, b, step.seed) : Tensor()};
}

Gradients gradient(const kind::Conv& attributes, const Step& step) {
  const auto& [window, groups] = attributes;
  const Tensor& x = step.in[0];
  return {step.wanted[0] ? conv_input_gradient(x, step.in[1], step.seed, window, groups) : Tensor(),
          correlate(x, step.seed, attributes)};
}

Gradients gradient(const kind::Correlate& attributes, const Step& step) {
  const auto& [window, groups] = attributes;
  const Tensor& x = step.in[0];
  return {conv_input_gradient(x, step.seed, step.in[1], window, groups),
          conv(x, step.seed, window, groups)};
}

Gradients gradient(const kind::Pool& pool, const Step& step) {
  const Tensor& x = step.in[0];
  if (pool.function == kind::Pool::Function::max)
    return {unpool_largest(x, step.seed, pool.window)};
  Tensor g = step.seed;
  for (int axis = x.rank() - 1; axis >= 2; --axis) {
    g = share_out(g, axis, pool.window[axis - 2], x.extent(axis));
  }
  return {g};
}

Gradients gradient(const kind::Attention& attention, const Step& step) {
  const bool wants_mask = step.wanted.size() > 3 && step.wanted[3];
  return (wants_mask ? spelled_attention_slopes : attention_slopes)(attention, step.in, step.seed);
}

}  // namespace tercel::gradients
