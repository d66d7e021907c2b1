#include "ops/attention.h"

#include <array>
#include <limits>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

constexpr double masked = -std::numeric_limits<double>::infinity();

/// An operand as heads. It may come with them merged instead.
Tensor by_head(const Call& call, int index, std::string_view head_count) {
  const Tensor& x = call.input(index);
  return x.rank() == 4 ? x : ops::split_heads(x, call.attribute<int64_t>(head_count));
}

/// Undoes what `by_head` did to the first operand.
Tensor in_given_layout(const Call& call, const Tensor& y) {
  return call.input(0).rank() == 4 ? y : ops::merge_heads(y);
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
    keep_only(ops::is_not_later(query.extent(2), key_count, past));
  }
  if (call.has_input(6)) keep_only(less(iota(key_count), ops::along(call.input(6), 0, query)));
  return bias;
}

std::vector<Tensor> attend(const Call& call) {
  const Tensor query = by_head(call, 0, "q_num_heads");
  const Tensor keys = ops::after_past(call.optional_input(4), by_head(call, 1, "kv_num_heads"));
  const Tensor values = ops::after_past(call.optional_input(5), by_head(call, 2, "kv_num_heads"));
  const auto* scale = call.find_attribute<float>("scale");
  const ops::Heads heads(query, keys, cast(values, query.dtype()),
                         scale != nullptr ? std::optional<double>(*scale) : std::nullopt);
  const Tensor bias = score_bias(call, query, keys.extent(2));
  const float cap = std::max(call.attribute("softcap", 0.0F), 0.0F);
  if (cap == 0 && !call.wants_output(3)) {
    return {in_given_layout(call, heads.attend(bias)), keys, values, {}};
  }

  const Tensor scores = heads.scores();
  const Tensor biased = bias ? scores + broadcast_to(bias, scores.shape()) : scores;
  // The standard caps after it masks, so a masked position comes back with the score -cap.
  const Tensor capped = ops::soft_cap(biased, cap);
  const std::array stages{scores, biased, capped, softmax(capped, -1)};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "there is no output mode {}", stage);
  return {in_given_layout(call, heads.mix(stages.back())), keys, values, stages[stage]};
}

Tensor rotary_embedding(const Call& call) {
  const Tensor x = by_head(call, 0, "num_heads");
  const int64_t stated = call.integer("rotary_embedding_dim", 0);
  const int64_t width = stated != 0 ? stated : x.extent(3);
  const auto table = [&](int index) {
    const Tensor& rows = call.input(index);
    require(2 * rows.extent(-1) == width, "a table of {} does not turn {} features", rows.shape(),
            width);
    return call.has_input(3) ? take(rows, call.input(3), 0) : rows;
  };
  return in_given_layout(call, ops::rotate(x, table(1), table(2), flag(call, "interleaved")));
}

}  // namespace

Family attention_operators() {
  return {
      {"Attention", attend},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace tercel::onnx
