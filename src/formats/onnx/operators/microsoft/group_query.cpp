// The attention of Llama and its kin.

#include <array>
#include <limits>

#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "ops/attention.h"
#include "ops/axes.h"
#include "ops/indexing.h"

namespace tercel::onnx {
namespace {

/// Turns heads by the rows at `positions` of the cosines at operand `tables`, and the sines after.
Tensor rotated(const Call& call, const Tensor& x, const Tensor& positions, int tables,
               bool interleaved) {
  const Tensor rows = ops::checked_lengths(positions, call.input(tables).extent(0) - 1);
  return ops::rotate(x, take(call.input(tables), rows, 0), take(call.input(tables + 1), rows, 0),
                     interleaved);
}

/// [batch or 1, count], from the first of each sequence.
Tensor counted_from(const Tensor& starts, int64_t count) {
  return reshape(cast(starts, DType::i64), {starts.size(), 1}) + iota(count);
}

Tensor rotary_embedding(const Call& call) {
  refuse_if(flag(call, "is_packed_batching"), "is_packed_batching");
  refuse_if(call.attribute("scale", 1.0F) != 1, "a scale other than 1");
  const Tensor& x = call.input(0);
  const int64_t width = 2 * call.input(2).extent(-1);
  const int64_t stated = call.integer("rotary_embedding_dim", 0);
  require(width > 0 && (stated == 0 || stated == width), "a table of {} does not turn {} features",
          call.input(2).shape(), stated);
  const int64_t head_count = call.integer("num_heads", 0);
  const Tensor heads =
      x.rank() == 4 ? x : ops::split_heads(x, head_count != 0 ? head_count : x.extent(-1) / width);
  const Tensor& ids = call.input(1);
  const Tensor positions = ids.rank() < 2 ? counted_from(reshape(ids, {}), heads.extent(2)) : ids;
  const Tensor y = rotated(call, heads, positions, 2, flag(call, "interleaved"));
  return x.rank() == 4 ? y : ops::merge_heads(y);
}

/// The queries, keys and values, which may all come in the first operand.
std::array<Tensor, 3> heads_of(const Call& call) {
  const int64_t queries = call.attribute<int64_t>("num_heads");
  const int64_t keys = call.attribute<int64_t>("kv_num_heads");
  require(keys > 0 && keys <= queries && queries <= call.input(0).extent(-1),
          "{} does not hold {} query heads that share {} key heads", call.input(0).shape(), queries,
          keys);
  if (call.has_input(1)) {
    return {ops::split_heads(call.input(0), queries), ops::split_heads(call.input(1), keys),
            ops::split_heads(call.input(2), keys)};
  }
  const Tensor all = ops::split_heads(call.input(0), queries + 2 * keys);
  return {slice(all, 1, 0, queries), slice(all, 1, queries, keys),
          slice(all, 1, queries + keys, keys)};
}

/// Where the step's positions lie in the cache.
struct Placement {
  Placement(const Call& call, const Tensor& query)
      : count(query.extent(2)),
        // It is read, since the shapes of the results follow from it.
        total(integer_input(call, 6)),
        past(call.has_input(3) ? call.input(3).extent(2) : 0),
        starts(full(DType::i64, {1}, 0)) {
    require(total >= count && total <= past + count,
            "{} new positions and a past of {} do not make a total of {}", count, past, total);
    // The first prompt starts at 0, and may have padding at its end.
    if (total == count) return;
    const Tensor last = reshape(cast(call.input(5), DType::i64), {query.extent(0)});
    starts = ops::checked_lengths(last + (1 - count), total - count);
  }

  /// The cache with `x` in it. A buffer with room to spare keeps its length.
  Tensor present(const Tensor& earlier, const Tensor& x) const {
    const int64_t length = std::max(total, past);
    if (total == count) return ops::pad_axis(x, 2, 0, length - count, 0);
    require(static_cast<bool>(earlier), "it has past keys and no past values");
    return ops::write_cache(earlier, x, starts, length);
  }

  int64_t count;
  int64_t total;
  int64_t past;
  Tensor starts;  ///< One for each item of the batch, or one for all.
};

Tensor visible_keys(const Call& call, const Placement& place) {
  const Tensor starts = reshape(place.starts, {place.starts.size(), 1, 1, 1});
  Tensor so_far = ops::is_not_later(place.count, place.total, starts);
  const int64_t window = call.integer("local_window_size", -1);
  require(window != 0, "a local window cannot be empty");
  if (window < 0 || window >= place.total) return so_far;
  return bitwise_xor(so_far, ops::is_not_later(place.count, place.total, starts - window));
}

/// A sink is one more score for each head, whose weight goes nowhere.
Tensor weights_of(const Call& call, const Tensor& scores) {
  if (!call.has_input(11) && !flag(call, "smooth_softmax")) return softmax(scores, -1);
  const Tensor sinks =
      call.has_input(11) ? ops::along(call.input(11), 1, scores) : scalar(scores.dtype(), 0);
  Shape column = scores.shape();
  column.back() = 1;
  const Tensor weights = softmax(concat(std::array{scores, broadcast_to(sinks, column)}, -1), -1);
  return slice(weights, -1, 0, scores.extent(-1));
}

std::vector<Tensor> group_query_attention(const Call& call) {
  for (const std::string_view name : {"k_quant_type", "v_quant_type"}) {
    refuse_if(call.attribute<std::string>(name, "NONE") != "NONE", name);
  }
  refuse_if(call.has_input(12) || call.has_input(13), "a quantized cache");
  refuse_if(call.has_input(14) || call.has_input(15), "a norm of queries and keys");
  auto [query, key, value] = heads_of(call);
  require(key.extent(2) == query.extent(2), "{} keys do not go with {} queries", key.extent(2),
          query.extent(2));
  const Placement place(call, query);
  if (flag(call, "do_rotary")) {
    const Tensor positions =
        call.has_input(9) ? call.input(9) : counted_from(place.starts, place.count);
    query = rotated(call, query, positions, 7, flag(call, "rotary_interleaved"));
    key = rotated(call, key, positions, 7, flag(call, "rotary_interleaved"));
  }
  const Tensor keys = place.present(call.optional_input(3), key);
  const Tensor values = place.present(call.optional_input(4), value);
  const ops::Heads heads(query, slice(keys, 2, 0, place.total), slice(values, 2, 0, place.total),
                         attention_scale(call));

  const Tensor visible = visible_keys(call, place);
  const Tensor added =
      call.has_input(10) ? slice(call.input(10), 3, 0, place.total) : scalar(query.dtype(), 0);
  const Tensor bias = where(visible, added, -std::numeric_limits<double>::infinity());
  const float cap = std::max(call.attribute("softcap", 0.0F), 0.0F);
  if (cap == 0 && !call.has_input(11) && !flag(call, "smooth_softmax") && !call.wants_output(3)) {
    return {ops::merge_heads(heads.attend(bias)), keys, values, {}};
  }
  const Tensor scores =
      ops::soft_cap(heads.scores(), cap) + broadcast_to(bias, heads.score_shape());
  const Tensor weights = weights_of(call, scores);
  return {ops::merge_heads(heads.mix(weights)), keys, values,
          call.integer("qk_output", 0) == 2 ? weights : where(visible, scores, 0)};
}

}  // namespace

Family group_query_operators() {
  return {
      {"GroupQueryAttention", group_query_attention},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace tercel::onnx
