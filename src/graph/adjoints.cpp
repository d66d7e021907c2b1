#include "graph/adjoints.h"

#include "core/shapes.h"
#include "graph/builder/windows.h"
#include "graph/spellings.h"
#include "tercel/functions.h"

namespace tercel {

Tensor unpool_largest(const Tensor& x, const Tensor& values, const Window& window) {
  const Tensor unpooled = make_node(kind::Unpool{window}, {x, values}, x.dtype(), x.shape());
  return window.size() <= 2 ? unpooled : spell_out(unpooled);
}

// A window that holds only padding has the offset one past the end.
Tensor spell(const kind::Unpool& unpool, const std::vector<Tensor>& in) {
  const Tensor& x = in[0];
  const Tensor sums = scatter(full(x.dtype(), {x.size() + 1}, 0),
                              max_pool_offsets(x, unpool.window), in[1], Merge::add);
  return reshape(slice(sums, 0, 0, x.size()), x.shape());
}

Tensor correlate(const Tensor& x, const Tensor& y, const kind::Conv& conv) {
  Shape shape{y.extent(1), x.extent(1) / conv.groups};
  for (const WindowAxis& axis : conv.window) shape.push_back(axis.size);
  return make_node(kind::Correlate{conv.window, conv.groups}, {x, y}, x.dtype(), shape);
}

// A convolution by `y`, in which the batch and the channels change places, as do the strides and
// the dilations.
Tensor spell(const kind::Correlate& attributes, const std::vector<Tensor>& in) {
  const auto& [window, groups] = attributes;
  Shape shape = in[0].shape();
  const int64_t batch = shape[0];
  const int64_t channels = shape[1] / groups;
  const Tensor grouped = reshape(in[0], {batch, groups, channels, -1});
  shape[0] = channels;
  shape[1] = groups * batch;

  Window swapped = window;
  for (int i = 0; i < window.size(); ++i) {
    swapped[i].size = in[1].extent(i + 2);
    std::swap(swapped[i].stride, swapped[i].dilation);
  }
  Tensor sums =
      conv(reshape(swap_axes(grouped, 0, 2), shape), swap_axes(in[1], 0, 1), swapped, groups);
  for (int i = 0; i < window.size(); ++i) sums = slice(sums, i + 2, 0, window[i].size);
  return swap_axes(sums, 0, 1);
}

Tensor normalize_slope(const Tensor& x, const Tensor& direction, const kind::Normalize& norm) {
  return make_node(kind::NormalizeSlope{norm}, {x, direction}, x.dtype(), x.shape());
}

Tensor spell(const kind::NormalizeSlope& slope, const std::vector<Tensor>& in) {
  const Axes axes = axis_range(in[0].rank() - slope.norm.axis_count, in[0].rank());
  const auto centered = [&](const Tensor& x) {
    return slope.norm.centered ? x - mean(x, axes, true) : x;
  };
  const Tensor x = centered(centered(in[0]));
  const Tensor deviation = sqrt(mean(x * x, axes, true) + slope.norm.epsilon);
  const Tensor normalized = x / deviation;
  return (centered(in[1]) - normalized * mean(in[1] * normalized, axes, true)) / deviation;
}

std::vector<Tensor> spelled_attention_slopes(const kind::Attention& attention,
                                             const std::vector<Tensor>& in,
                                             const Tensor& weighting) {
  const Tensor weights = attention_weights(attention, in);
  const Tensor by_weights = matmul(weighting, matrix_transpose(in[2]));
  const Tensor by_mask = weights * (by_weights - sum(weights * by_weights, {-1}, true));
  Tensor by_products = by_mask * attention.scale;
  if (in.size() > 4) by_products = where(cast(in[4], DType::boolean), by_products, 0);
  return {matmul(by_products, in[1]), matmul(matrix_transpose(by_products), in[0]),
          matmul(matrix_transpose(weights), weighting), by_mask};
}

std::vector<Tensor> attention_slopes(const kind::Attention& attention,
                                     const std::vector<Tensor>& in, const Tensor& weighting) {
  const int positions = in[0].rank() - 2;
  const int64_t queries = in[0].extent(-2);
  const int64_t keys = in[1].extent(-2);
  Shape shape = in[0].shape();
  shape[positions] = keys;
  if (in.size() > 4 || in[1].shape() != shape || in[2].shape() != shape) {
    return spelled_attention_slopes(attention, in, weighting);
  }
  std::vector<Tensor> operands = in;
  operands.insert(operands.begin() + 3, weighting);
  shape[positions] = queries + 2 * keys;
  const Tensor joined =
      make_node(kind::AttentionSlopes{attention}, std::move(operands), in[0].dtype(), shape);
  return {slice(joined, positions, 0, queries), slice(joined, positions, queries, keys),
          slice(joined, positions, queries + keys, keys)};
}

Tensor spell(const kind::AttentionSlopes& slopes, const std::vector<Tensor>& in) {
  std::vector<Tensor> operands = in;
  operands.erase(operands.begin() + 3);
  const std::vector<Tensor> parts = spelled_attention_slopes(slopes.attention, operands, in[3]);
  return concat(std::span(parts).first(3), -2);
}

}  // namespace tercel
