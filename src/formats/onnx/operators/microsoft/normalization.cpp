#include "ops/normalization.h"
#include "core/shapes.h"
#include "formats/onnx/element_types.h"
#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "graph/node.h"
#include "ops/indexing.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

float bert_epsilon(const Call& call) { return call.attribute("epsilon", 1e-12F); }

/// What a norm over `axes` multiplies by.
Tensor inverse_deviation(const Tensor& x, const Axes& axes, bool centered, double epsilon) {
  const Tensor wide = ops::widened(x);
  return 1 / sqrt((centered ? ops::variance(wide, axes) : mean(wide * wide, axes, true)) + epsilon);
}

/// The first two operands and the bias, added in the order that a product's epilogue has.
Tensor residual_sum(const Call& call, int bias) {
  const Tensor& x = call.input(0);
  const Tensor skip = broadcast_to(call.input(1), x.shape());
  return is_matmul(skip) ? plus_bias(call, bias, skip) + x : plus_bias(call, bias, x) + skip;
}

template <bool Centered>
std::vector<Tensor> skip_norm(const Call& call) {
  const Tensor x = residual_sum(call, Centered ? 4 : 3);
  const float epsilon = bert_epsilon(call);
  const Tensor y = (Centered ? layer_norm : rms_norm)(x, 1, epsilon) * per_feature(call, 2, x);
  std::vector<Tensor> results{Centered ? plus_bias(call, 3, y) : y, {}, {}, x};
  const Axes last{x.rank() - 1};
  if (call.wants_output(1)) results[1] = mean(cast(x, DType::f32), last, true);
  if (call.wants_output(2)) {
    results[2] = cast(inverse_deviation(x, last, Centered, epsilon), DType::f32);
  }
  return results;
}

std::vector<Tensor> simplified_norm(const Call& call) {
  const Tensor y = as_standard(call, "RMSNormalization");
  if (!call.wants_output(1)) return {y, {}};
  const Tensor& x = call.input(0);
  const Tensor factor = inverse_deviation(x, axis_range(axis_of(call, x, -1), x.rank()), false,
                                          call.attribute("epsilon", 1e-5F));
  return {y, cast(factor, dtype_from_code(call.integer("stash_type", 1)))};
}

/// In the quantized form, each of the operands 2 to 6 has a scale 6 places on, and a zero point 11.
template <bool Quantized>
std::vector<Tensor> embed_norm(const Call& call) {
  const auto decoded = [&](int index, const Tensor& values) {
    return Quantized ? ops::dequantize(values, coding(call, index + 6, index + 11)) : values;
  };
  const Tensor& words = call.input(0);
  require(words.rank() == 2, "token ids must be [batch, positions], not {}", words.shape());
  const auto rows = [&](int index, const Tensor& ids) {
    const Tensor& table = call.input(index);
    require(table.rank() == 2 && broadcasts_to(ids.shape(), words.shape()),
            "cannot look up {} in a table of {}", ids.shape(), table.shape());
    return decoded(index, take(table, ops::checked_lengths(ids, table.extent(0) - 1), 0));
  };
  const bool has_positions = !Quantized && call.has_input(8);
  Tensor x = rows(2, words) + rows(3, has_positions ? call.input(8) : iota(words.extent(1)));
  if (call.has_input(1)) x = x + rows(4, call.input(1));
  const Tensor y =
      layer_norm(x, 1, bert_epsilon(call)) * decoded(5, call.input(5)) + decoded(6, call.input(6));
  const Tensor lengths = call.has_input(7) ? sum(cast(equal(call.input(7), 1), DType::i32), {1})
                                           : full(DType::i32, {words.extent(0)}, 0);
  return {y, lengths, x};
}

Tensor group_norm(const Call& call) {
  const bool last = flag(call, "channels_last", true);
  const Tensor grouped =
      ops::group_norm(with_channels_first(call.input(0), last), call.attribute<int64_t>("groups"),
                      call.attribute("epsilon", 1e-5F));
  const Tensor y = ops::scale_channels(grouped, call.input(1), call.input(2));
  const int64_t activation = call.attribute<int64_t>("activation");
  require(activation == 0 || activation == 1, "there is no activation {}", activation);
  return with_channels_as_given(activation == 1 ? silu(y) : y, last);
}

}  // namespace

Family fused_normalization_operators() {
  return {
      {"EmbedLayerNormalization", embed_norm<false>},
      {"GroupNorm", group_norm},
      {"QEmbedLayerNormalization", embed_norm<true>},
      {"SkipLayerNormalization", skip_norm<true>},
      {"SkipSimplifiedLayerNormalization", skip_norm<false>},
  };
}

Family unofficial_operators() { return {{"SimplifiedLayerNormalization", simplified_norm}}; }

}  // namespace tercel::onnx
