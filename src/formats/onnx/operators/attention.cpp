#include <cmath>
#include <limits>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

constexpr double masked = -std::numeric_limits<double>::infinity();

/// An operand as [batch, heads, positions, features]. It may come with its heads merged instead.
Tensor by_head(const Call& call, int index, std::string_view head_count) {
  const Tensor& x = call.input(index);
  if (x.rank() == 4) return x;
  require(x.rank() == 3, "operand {} must have 3 or 4 axes, not the shape {}", index, x.shape());
  return swap_axes(ops::split_axis(x, 2, call.attribute<int64_t>(head_count)), 1, 2);
}

/// Undoes what `by_head` did to the first operand.
Tensor in_given_layout(const Call& call, const Tensor& y) {
  return call.input(0).rank() == 4 ? y : ops::merge_axes(swap_axes(y, 1, 2), 2, 4);
}

/// The keys or the values, after those of earlier calls.
Tensor with_past(const Call& call, int index, int past) {
  const Tensor x = by_head(call, index, "kv_num_heads");
  return call.has_input(past) ? concat(std::array{call.input(past), x}, 2) : x;
}

/// What is added to the scores; no tensor if nothing is.
Tensor score_bias(const Call& call, const Tensor& query, int64_t key_count) {
  Tensor bias;
  const auto keep_only = [&](const Tensor& kept) {
    bias = where(kept, bias ? bias : scalar(query.dtype(), 0), masked);
  };
  if (const Tensor mask = call.optional_input(3)) {
    if (mask.dtype() == DType::boolean) {
      keep_only(mask);
    } else {
      bias = cast(mask, query.dtype());
    }
    bias = ops::pad_axis(bias, -1, 0, std::max<int64_t>(key_count - mask.extent(-1), 0), masked);
  }
  if (flag(call, "is_causal")) {
    const int64_t past = call.has_input(4) ? call.input(4).extent(2) : 0;
    keep_only(less_equal(iota(key_count), ops::positions(query, 2) + past));
  }
  if (call.has_input(6)) keep_only(less(iota(key_count), ops::along(call.input(6), 0, query)));
  return bias;
}

std::vector<Tensor> attend(const Call& call) {
  const Tensor query = by_head(call, 0, "q_num_heads");
  const Tensor keys = with_past(call, 1, 4);
  const Tensor values = with_past(call, 2, 5);
  require(keys.extent(1) > 0 && query.extent(1) % keys.extent(1) == 0,
          "{} query heads cannot share {} key heads", query.extent(1), keys.extent(1));
  const Tensor key = ops::repeat(keys, 1, query.extent(1) / keys.extent(1));
  const Tensor value = ops::repeat(values, 1, query.extent(1) / keys.extent(1));
  const Tensor bias = score_bias(call, query, key.extent(2));
  const auto* stated = call.find_attribute<float>("scale");
  const double scale = stated != nullptr ? *stated : 1 / std::sqrt(query.extent(3));
  const float cap = call.attribute("softcap", 0.0F);
  if (cap == 0 && !call.wants_output(3)) {
    return {in_given_layout(call, attention(query, key, value, scale, bias)), keys, values, {}};
  }

  // The standard caps after it masks, which would let masked positions back in.
  if (cap != 0 && bias) fail(ErrorCode::unsupported, "softcap with a mask is not supported");
  const Tensor scores = matmul(query * scale, matrix_transpose(key));
  const Tensor biased = bias ? scores + bias : scores;
  const Tensor capped = cap != 0 ? tanh(biased / cap) * cap : biased;
  const std::array stages{scores, biased, capped, softmax(capped, -1)};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "there is no output mode {}", stage);
  return {in_given_layout(call, matmul(stages.back(), value)), keys, values, stages[stage]};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = by_head(call, 0, "num_heads");
  const int64_t stated = call.integer("rotary_embedding_dim", 0);
  const int64_t width = stated != 0 ? stated : x.extent(3);
  const auto table = [&](int index) {
    const Tensor& rows = call.input(index);
    return expand_dims(call.has_input(3) ? take(rows, call.input(3), 0) : rows, 1);
  };
  const Tensor cosines = table(1);
  const Tensor sines = table(2);

  const bool interleaved = flag(call, "interleaved");
  const int pair_axis = interleaved ? 4 : 3;
  const Tensor pairs = ops::split_axis(slice(x, 3, 0, width), 3, interleaved ? width / 2 : 2);
  const Tensor real = ops::select(pairs, pair_axis, 0);
  const Tensor imaginary = ops::select(pairs, pair_axis, 1);
  const std::array turned{cosines * real - sines * imaginary, sines * real + cosines * imaginary};
  const std::array parts{ops::merge_axes(ops::stack(turned, pair_axis), 3, 5),
                         slice(x, 3, width, x.extent(3) - width)};
  return in_given_layout(call, concat(parts, 3));
}

}  // namespace

Family attention_operators() {
  return {
      {"Attention", attend},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace tercel::onnx
