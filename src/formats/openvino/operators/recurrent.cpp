#include <cmath>

#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/text.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/indexing.h"
#include "ops/recurrent.h"
#include "ops/reductions.h"

namespace tercel::openvino {
namespace {

using ops::Cell;

/// An LSTM's gates along the first axis of `x`, from the order `stored` to the order `wanted`.
Tensor reordered(const Tensor& x, std::string_view stored, std::string_view wanted) {
  require(std::ranges::is_permutation(stored, wanted), "{:?} is no order of gates", stored);
  const Tensor gates = ops::split_axis(x, 0, std::ssize(stored));
  std::vector<Tensor> parts;
  for (const char gate : wanted)
    parts.push_back(ops::select(gates, 0, static_cast<int64_t>(stored.find(gate))));
  return concat(parts, 0);
}

/// No function, if entry `index` of the activations is the `usual` one.
ops::Activation activation(const Call& call, size_t index, std::string_view usual) {
  const std::string list = word(call, "activations");
  const std::vector<std::string_view> names = items_of(list);
  if (index >= names.size() || names[index] == usual) return {};
  if (names[index] == "relu") return relu;
  if (names[index] == "tanh") return tanh;
  if (names[index] == "sigmoid") return sigmoid;
  fail(ErrorCode::unsupported, "the activation {:?} is not supported", names[index]);
}

/// `operand` gives the weights of one direction, by their place: W, R, B and the optional P.
ops::RecurrentLayer layer_of(const Call& call, Cell cell,
                             const std::function<Tensor(int)>& operand) {
  ops::RecurrentLayer layer{.cell = cell,
                            .input_weights = operand(0),
                            .recurrent_weights = operand(1),
                            .input_bias = operand(2),
                            .reset_after_product = is_set(call, "linear_before_reset"),
                            .coupled_gates = is_set(call, "input_forget")};
  require(layer.input_weights && layer.recurrent_weights, "its weights are missing");
  const int64_t width = layer.recurrent_weights.extent(-1);
  const int64_t rows = ops::gate_count(cell) * width;
  require(layer.recurrent_weights.shape() == Shape{rows, width}, "its recurrent weights are not {}",
          Shape{rows, width});
  layer.recurrent_bias = full(layer.input_weights.dtype(), {rows}, 0);
  if (!layer.input_bias) {
    layer.input_bias = layer.recurrent_bias;
  } else if (cell == Cell::gru && layer.reset_after_product) {
    layer.recurrent_bias =
        ops::pad_axis(slice(layer.input_bias, 0, rows, width), 0, 2 * width, 0, 0);
    layer.input_bias = slice(layer.input_bias, 0, 0, rows);
  }
  if (const double bound = number(call, "clip", 0); bound > 0 && std::isfinite(bound))
    layer.clip = bound;
  if (cell != Cell::plain) layer.gate = activation(call, 0, "sigmoid");
  layer.candidate = activation(call, cell == Cell::plain ? 0 : 1, "tanh");
  if (cell != Cell::lstm) return layer;

  layer.output = activation(call, 2, "tanh");
  const std::string format = word(call, "weights_format");
  for (Tensor* weights : {&layer.input_weights, &layer.recurrent_weights, &layer.input_bias}) {
    *weights = reordered(*weights, format.empty() ? "fico" : format, "iofc");
  }
  layer.peepholes = operand(3);
  return layer;
}

constexpr int state_count(Cell cell) { return cell == Cell::lstm ? 2 : 1; }

template <Cell cell>
std::vector<Tensor> one_step(const Call& call) {
  const auto weights = [&](int index) {
    return call.optional_input(1 + state_count(cell) + index);
  };
  const Recurrence result =
      ops::run_layer(layer_of(call, cell, weights), expand_dims(call.input(0), 0), call.input(1),
                     call.input(state_count(cell)), {});
  return {result.hidden, result.cell};
}

/// The lengths of the sequences, unless all are known to have every step.
Tensor lengths_of(const Call& call, int input, int64_t steps) {
  const Tensor& lengths = call.input(input);
  const bool are_whole =
      is_constant(lengths) && std::ranges::count(call.integers(input), steps) == lengths.size();
  return are_whole ? Tensor() : lengths;
}

template <Cell cell>
std::vector<Tensor> sequence(const Call& call) {
  const Tensor x = permute_dims(call.input(0), {1, 0, 2});
  const Tensor lengths = lengths_of(call, 1 + state_count(cell), x.extent(0));
  std::vector<std::vector<Tensor>> results(1 + state_count(cell));
  for (const bool backward : mode<std::vector<bool>>(
           call, "direction",
           {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}})) {
    const int64_t direction = std::ssize(results[0]);
    ops::RecurrentLayer layer = layer_of(call, cell, [&](int index) {
      const Tensor both = call.optional_input(2 + state_count(cell) + index);
      return both ? ops::select(both, 0, direction) : both;
    });
    layer.backward = backward;
    const auto initial = [&](int input) { return ops::select(call.input(input), 1, direction); };
    const Recurrence result =
        ops::run_layer(layer, x, initial(1), initial(state_count(cell)), lengths);
    results[0].push_back(result.sequence);
    results[1].push_back(result.hidden);
    if (cell == Cell::lstm) results[2].push_back(result.cell);
  }
  // The directions are joined next to the features, where the next layer wants them.
  std::vector<Tensor> outputs{permute_dims(ops::stack(results[0], 2), {1, 2, 0, 3})};
  for (size_t i = 1; i < results.size(); ++i) outputs.push_back(ops::stack(results[i], 1));
  return outputs;
}

/// The likeliest classes of `logits` [batch, steps, classes] without the blanks, and then -1; and
/// how many there are.
std::pair<Tensor, Tensor> greedy_labels(const Tensor& logits, const Tensor& lengths,
                                        const Tensor& blank, bool merges_repeats) {
  require(logits.rank() == 3, "it takes logits with three axes");
  const Tensor best = squeeze(ops::position_of_extreme(logits, 2, true), 2);
  const Tensor steps = ops::positions(best, 1);
  Tensor is_dropped = bitwise_or(
      equal(best, blank), greater_equal(steps, ops::along(cast(lengths, DType::i64), 0, best)));
  if (merges_repeats)
    is_dropped = bitwise_or(is_dropped, equal(best, ops::pad_axis(best, 1, 1, -1, -1)));
  const Tensor order = argsort(cast(is_dropped, DType::i32), 1, best.extent(1));
  return {ops::take_along_axis(where(is_dropped, -1, best), order, 1),
          sum(cast(logical_not(is_dropped), DType::i64), {1})};
}

Tensor greedy_decoder(const Call& call) {
  const Tensor& logits = call.input(0);
  const Tensor lengths =
      sum(cumulative_prod(cast(cast(call.input(1), DType::boolean), DType::i64), 0), {0});
  const Tensor blank = scalar(DType::i64, static_cast<double>(logits.extent(-1) - 1));
  const Tensor labels = greedy_labels(swap_axes(logits, 0, 1), lengths, blank,
                                      is_set(call, "ctc_merge_repeated", true))
                            .first;
  return cast(expand_dims(expand_dims(labels, -1), -1), logits.dtype());
}

std::vector<Tensor> greedy_decoder_with_lengths(const Call& call) {
  const Tensor& logits = call.input(0);
  const Tensor blank = call.has_input(2)
                           ? cast(reshape(call.input(2), {}), DType::i64)
                           : scalar(DType::i64, static_cast<double>(logits.extent(-1) - 1));
  const auto [labels, counts] =
      greedy_labels(logits, call.input(1), blank, is_set(call, "merge_repeated", true));
  return {cast(labels, element_type(call, "classes_index_type", DType::i32)),
          cast(counts, element_type(call, "sequence_length_type", DType::i32))};
}

}  // namespace

Family recurrent_operators() {
  return {
      {"CTCGreedyDecoder", greedy_decoder}, {"CTCGreedyDecoderSeqLen", greedy_decoder_with_lengths},
      {"GRUCell", one_step<Cell::gru>},     {"GRUSequence", sequence<Cell::gru>},
      {"LSTMCell", one_step<Cell::lstm>},   {"LSTMSequence", sequence<Cell::lstm>},
      {"RNNCell", one_step<Cell::plain>},   {"RNNSequence", sequence<Cell::plain>},
  };
}

}  // namespace tercel::openvino
