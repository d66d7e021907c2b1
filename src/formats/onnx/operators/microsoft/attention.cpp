// The attention of BERT, GPT-2 and Whisper, as ONNX Runtime's optimizer writes it.

#include "ops/attention.h"

#include <algorithm>
#include <array>
#include <limits>

#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "ops/axes.h"
#include "ops/precision.h"

namespace tercel::onnx {
namespace {

/// Which keys count, shaped to broadcast against `scores`.
Tensor unmasked_keys(const Tensor& mask, const Shape& scores, int64_t past) {
  const int64_t batch = scores[0];
  const int64_t keys = scores[3];
  if (mask.shape() == Shape{batch, keys}) return greater(reshape(mask, {batch, 1, 1, keys}), 0);
  if (mask.shape() == Shape{batch, scores[2], keys}) return greater(expand_dims(mask, 1), 0);
  // A square that is large enough for any sequence.
  if (mask.rank() == 4) return greater(slice(slice(mask, 2, past, scores[2]), 3, 0, keys), 0);

  // The ends of the sequences, and then their starts, or offsets that add nothing here.
  require(mask.rank() == 1 &&
              (mask.size() == batch || mask.size() == 2 * batch || mask.size() == 3 * batch + 2),
          "a mask of {} does not fit scores of {}", mask.shape(), scores);
  const auto bounds = [&](int64_t first) {
    return cast(reshape(slice(mask, 0, first, batch), {batch, 1, 1, 1}), DType::i64);
  };
  Tensor before_end = less(iota(keys), bounds(0));
  if (mask.size() != 2 * batch) return before_end;
  return bitwise_and(before_end, greater_equal(iota(keys), bounds(batch)));
}

struct Masks {
  Tensor keys;
  Tensor bias;
  int64_t past;
};

/// What is added to the scores; no tensor if nothing is. Masks are finite here, so a query with no
/// key left spreads its weight evenly.
Tensor score_bias(const Call& call, const Masks& masks, const Shape& scores, DType dtype) {
  const double lowest = -ops::largest_finite(dtype);
  Tensor bias;
  const auto keep_only = [&](const Tensor& kept, double filler) {
    bias = where(kept, bias ? bias : scalar(dtype, 0), std::max(filler, lowest));
  };
  // One value for all keys changes nothing.
  if (masks.keys && !(masks.keys.rank() == 2 && masks.keys.extent(1) == 1)) {
    keep_only(unmasked_keys(masks.keys, scores, masks.past),
              call.attribute("mask_filter_value", -10000.0F));
  }
  if (flag(call, "unidirectional") && scores[2] > 1) {
    keep_only(ops::is_not_later(scores[2], scores[3], masks.past), lowest);
  }
  if (masks.bias) bias = bias ? bias + masks.bias : masks.bias;
  return bias;
}

/// The rotary positions of GPT-NeoX.
Tensor rotated(const Call& call, const Tensor& x, int64_t past) {
  if (!flag(call, "do_rotary")) return x;
  const int64_t stated = call.integer("rotary_embedding_dim", 0);
  const int64_t width = stated != 0 ? stated : x.extent(3);
  require(width > 0 && width % 2 == 0, "{} features do not make pairs", width);
  const Tensor rates = pow(10000, cast(iota(width / 2), DType::f32) * (-2.0 / width));
  const Tensor angles =
      cast(reshape(iota(x.extent(2)), {1, x.extent(2), 1}) + past, DType::f32) * rates;
  return ops::rotate(x, cast(cos(angles), x.dtype()), cast(sin(angles), x.dtype()), false);
}

/// `projected` holds the queries, keys and values side by side. `past` stacks keys and values.
std::vector<Tensor> self_attention(const Call& call, const Tensor& projected, const Tensor& mask,
                                   const Tensor& past, const Tensor& bias) {
  refuse_if(flag(call, "past_present_share_buffer"), "past_present_share_buffer");
  const int64_t width = projected.extent(-1);
  const auto sizes = call.attribute("qkv_hidden_sizes", Integers(3, width / 3));
  const auto fits = [&](int64_t size) { return size > 0 && size < width; };
  require(sizes.size() == 3 && std::ranges::all_of(sizes, fits) &&
              sizes[0] + sizes[1] + sizes[2] == width,
          "{} features do not divide into queries, keys and values", width);
  require(!past || (past.rank() == 5 && past.extent(0) == 2),
          "the past must stack keys and values, as [2, batch, heads, positions, features]");
  const auto part = [&](int64_t first, int64_t size) {
    return ops::split_heads(slice(projected, -1, first, size),
                            call.attribute<int64_t>("num_heads"));
  };
  const int64_t earlier = past ? past.extent(3) : 0;
  const Tensor query = rotated(call, part(0, sizes[0]), earlier);
  Tensor keys = rotated(call, part(sizes[0], sizes[1]), earlier);
  Tensor values = part(width - sizes[2], sizes[2]);
  Tensor present;
  if (past || call.wants_output(1)) present = ops::stack(std::array{keys, values}, 0);
  if (past) {
    present = concat(std::array{past, present}, 3);
    keys = ops::select(present, 0, 0);
    values = ops::select(present, 0, 1);
  }
  const ops::Heads heads(query, keys, values, attention_scale(call));
  const Tensor y =
      heads.attend(score_bias(call, {mask, bias, earlier}, heads.score_shape(), query.dtype()));
  return {ops::merge_heads(y), present};
}

std::vector<Tensor> attend(const Call& call) {
  return self_attention(call, plus_bias(call, 2, matmul(call.input(0), call.input(1))),
                        call.optional_input(3), call.optional_input(4), call.optional_input(5));
}

std::vector<Tensor> quantized_attend(const Call& call) {
  const Tensor product =
      integer_product(call.input(0), coding(call, 3, 6), call.input(1), coding(call, 4, 7));
  return self_attention(call, cast(plus_bias(call, 2, product), call.input(2).dtype()),
                        call.optional_input(5), call.optional_input(8), {});
}

/// The queries, keys and values of MultiHeadAttention, as heads with their biases.
std::array<Tensor, 3> separate_heads(const Call& call) {
  const int64_t heads = call.attribute<int64_t>("num_heads");
  std::array<Tensor, 3> parts;
  for (int index = 0; index < 3;) {
    const Tensor& x = call.input(index);
    // Five axes pack this operand and those after it, as [batch, positions, heads, part, features].
    require(x.rank() != 5 || (x.extent(2) == heads && x.extent(3) == 3 - index),
            "{} does not pack {} operands of {} heads", x.shape(), 3 - index, heads);
    if (x.rank() != 5) parts[index++] = x;
    for (int part = 0; x.rank() == 5 && index < 3; ++part) {
      parts[index++] = ops::merge_axes(ops::select(x, 3, part), 2, 4);
    }
  }
  int64_t first = 0;
  for (Tensor& x : parts) {
    // Keys and values that come as heads were kept from an earlier call, and have their biases.
    if (x.rank() == 4 && &x != parts.data()) continue;
    if (call.has_input(3)) x = x + slice(call.input(3), 0, first, x.extent(-1));
    first += x.extent(-1);
    x = ops::split_heads(x, heads);
  }
  return parts;
}

std::vector<Tensor> multi_head_attend(const Call& call) {
  refuse_if(call.has_input(8), "past_sequence_length");
  refuse_if(call.has_input(9), "cache_indirection");
  const auto [query, key, value] = separate_heads(call);
  const Tensor keys = ops::after_past(call.optional_input(6), key);
  const Tensor values = ops::after_past(call.optional_input(7), value);
  const ops::Heads heads(query, keys, values, attention_scale(call));
  const Masks masks{call.optional_input(4), call.optional_input(5), keys.extent(2) - key.extent(2)};
  const Tensor bias = score_bias(call, masks, heads.score_shape(), query.dtype());
  Tensor scores;
  if (call.wants_output(3)) scores = bias ? heads.scores() + bias : heads.scores();
  return {ops::merge_heads(heads.attend(bias)), keys, values, scores};
}

}  // namespace

Family fused_attention_operators() {
  return {
      {"Attention", attend},
      {"MultiHeadAttention", multi_head_attend},
      {"QAttention", quantized_attend},
  };
}

}  // namespace tercel::onnx
