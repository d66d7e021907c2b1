#include "graph/spellings.h"

#include "core/shapes.h"
#include "graph/adjoints.h"
#include "graph/products.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

using Operands = std::vector<Tensor>;

Tensor spell(const kind::Softmax& softmax, const Operands& in) {
  const Tensor shifted = in[0] - max(in[0], {softmax.axis}, true);
  const Tensor powers = exp(shifted);
  const Tensor total = sum(powers, {softmax.axis}, true);
  return softmax.logarithm ? shifted - log(total) : powers / total;
}

Tensor spell(const kind::Normalize& norm, const Operands& in) {
  const Axes axes = axis_range(in[0].rank() - norm.axis_count, in[0].rank());
  Tensor x = in[0];
  if (norm.centered) {
    // The second pass takes out the rounding of the first, which matters where the mean is large.
    x = x - mean(x, axes, true);
    x = x - mean(x, axes, true);
  }
  return x / sqrt(mean(x * x, axes, true) + norm.epsilon);
}

Tensor spell(const kind::Attention& attention, const Operands& in) {
  return matmul(attention_weights(attention, in), in[2]);
}

Tensor spell(const kind::Lstm&, const Operands& in) {
  const int64_t width = in[2].extent(1);
  Tensor hidden = expand_dims(in[2], 0);
  Tensor cell = expand_dims(in[3], 0);
  Operands results;
  for (int64_t step = 0; step < in[0].extent(0); ++step) {
    const Tensor gates = slice(in[0], 0, step, 1) + matmul(hidden, in[1]);
    const auto gate = [&](int index) { return slice(gates, -1, index * width, width); };
    cell = sigmoid(gate(2)) * cell + sigmoid(gate(0)) * tanh(gate(3));
    hidden = sigmoid(gate(1)) * tanh(cell);
    results.push_back(hidden);
  }
  results.push_back(cell);
  return concat(results, 0);
}

Tensor spell(const kind::Gru& gru, const Operands& in) {
  const int64_t width = in[2].extent(1);
  const auto gate = [&](const Tensor& x, int index) { return slice(x, -1, index * width, width); };
  Tensor hidden = expand_dims(in[2], 0);
  Operands results{slice(hidden, 0, 0, 0)};  // gives the shape when there are no steps
  for (int64_t step = 0; step < in[0].extent(0); ++step) {
    const Tensor x = slice(in[0], 0, step, 1);
    const Tensor update = sigmoid(gate(x, 0) + matmul(hidden, gate(in[1], 0)));
    const Tensor reset = sigmoid(gate(x, 1) + matmul(hidden, gate(in[1], 1)));
    const Tensor recalled = gru.reset_after_product
                                ? reset * (matmul(hidden, gate(in[1], 2)) + in[3])
                                : matmul(reset * hidden, gate(in[1], 2)) + in[3];
    hidden = (1 - update) * tanh(gate(x, 2) + recalled) + update * hidden;
    results.push_back(hidden);
  }
  return concat(results, 0);
}

Tensor spell(const kind::QuantizedMatMul&, const Operands& in) {
  return matmul(in[0] - in[2], in[1] - in[3]);
}

Tensor spell(const kind::QuantizedConv& attributes, const Operands& in) {
  const Tensor zeros = in[3].size() == 1 ? in[3] : expand_dims(in[3], -1);
  return conv(in[0] - in[2], in[1] - zeros, attributes.window, attributes.groups);
}

Tensor spell(const kind::BlockMatMul& layer, const Operands& in) {
  const Tensor codes = cast(unpack_codes(cast(in[1], DType::u8), layer.bits), in[0].dtype());
  const Tensor weights = (codes - expand_dims(in[3], -1)) * expand_dims(in[2], -1);
  const int64_t depth = in[0].extent(-1);
  const auto unblocked = [&](const Tensor& x) {
    return slice(reshape(x, {x.extent(0), x.extent(1) * layer.block}), 1, 0, depth);
  };
  Tensor a = in[0];
  if (layer.rounds_inputs && a.size() > 0 && codes.size() > 0) {
    const Tensor rows =
        pad(reshape(a, {-1, depth}), {0, 0}, {0, round_up(depth, layer.block) - depth}, 0);
    const Tensor blocks = reshape(rows, {rows.extent(0), -1, layer.block});
    const Tensor step = max(abs(blocks), {2}, true) / 127;
    a = reshape(unblocked(round(blocks / where(equal(step, 0), 1, step)) * step), a.shape());
  }
  return matmul(a, matrix_transpose(unblocked(weights)));
}

Tensor spell(const kind::Blend& blend, const Operands& in) {
  Tensor weights = in[2];
  for (int axis = blend.axis + 1; axis < in[0].rank(); ++axis) weights = expand_dims(weights, -1);
  // A few taps are added one by one, which fuses into a single pass.
  const int64_t taps = in[1].extent(0);
  if (taps > 4) return sum(take(in[0], in[1], blend.axis) * weights, {blend.axis});
  const auto term = [&](int64_t tap) {
    const auto of_tap = [&](const Tensor& x) { return squeeze(slice(x, 0, tap, 1), 0); };
    return take(in[0], of_tap(in[1]), blend.axis) * of_tap(weights);
  };
  Tensor total = term(0);
  for (int64_t tap = 1; tap < taps; ++tap) total = total + term(tap);
  return total;
}

}  // namespace

Tensor attention_weights(const kind::Attention& attention, const Operands& in) {
  Tensor scores = matmul(in[0], matrix_transpose(in[1])) * attention.scale;
  if (in.size() > 4) scores = where(cast(in[4], DType::boolean), scores, 0);
  if (in.size() > 3) scores = scores + in[3];
  const Tensor weights = spell(kind::Softmax{scores.rank() - 1, false}, {scores});
  return attention.zeroes_nan ? where(isnan(weights), 0, weights) : weights;
}

Tensor spell_out(const Tensor& x) {
  // Sums of squares and of exponentials overflow a 16-bit float long before the result does.
  const DType working = size_of(x.dtype()) < 4 ? DType::f32 : x.dtype();
  Operands operands;
  for (const Tensor& input : inputs_of(x))
    operands.push_back(input.dtype() == DType::i64 ? input : cast(input, working));
  return std::visit(
      [&](const auto& attributes) {
        if constexpr (requires { spell(attributes, operands); }) {
          return cast(spell(attributes, operands), x.dtype());
        } else {
          return x;
        }
      },
      x.node().kind);
}

}  // namespace tercel
