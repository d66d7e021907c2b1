// Keras' recurrent layers come as loops. Each round is traced from placeholders for the states, and
// the loop is one layer if all of them turn out to be the same cell, on one row after another.

#include <algorithm>

#include "formats/tflite/operators/loops.h"
#include "graph/node.h"
#include "ops/axes.h"
#include "ops/cells.h"

namespace tercel::tflite {
namespace {

/// The pieces that `x` is joined from along its first axis, but for empty ones.
void add_pieces(const Tensor& x, std::vector<Tensor>& pieces, int depth = 2) {
  const auto* joined = as<kind::Concat>(x);
  if (joined != nullptr && joined->axis == 0 && depth > 0) {
    for (const Tensor& part : inputs_of(x)) add_pieces(part, pieces, depth - 1);
  } else if (x.size() > 0) {
    pieces.push_back(x);
  }
}

bool are_alike(const ops::RecurrentLayer& a, const ops::RecurrentLayer& b) {
  return a.cell == b.cell && a.reset_after_product == b.reset_after_product &&
         same(a.input_weights, b.input_weights) && same(a.input_bias, b.input_bias) &&
         same(a.recurrent_weights, b.recurrent_weights) && same(a.recurrent_bias, b.recurrent_bias);
}

class Probe {
 public:
  Probe(const Loop& loop, const LazyValues& initial)
      : loop_(loop), initial_(initial), values_(initial) {}

  std::optional<LazyValues> results(int64_t most_steps) {
    while (true) {
      const std::optional<bool> goes_on = loop_.goes_on(values_);
      if (!goes_on) return {};
      if (!*goes_on) break;
      if (std::ssize(inputs_) == most_steps || !trace_round()) return {};
    }
    const Tensor x = inputs_.empty() ? Tensor() : sequence_read();
    if (!x) return {};
    const Recurrence layer = ops::run_layer(layer_, x, tensor_in(initial_[hidden_]),
                                            cell_ ? tensor_in(initial_[*cell_]) : Tensor(), {});
    for (size_t i = 0; i < values_.size(); ++i) {
      const Tensor result = i == hidden_ ? layer.hidden
                            : i == cell_ ? layer.cell
                                         : bystander(i, layer);
      if (!result) return {};
      values_[i] = result;
    }
    return values_;
  }

 private:
  /// Any float matrix that is carried has to be a state.
  bool trace_round() {
    std::vector<size_t> positions;
    LazyValues before = values_;
    for (size_t i = 0; i < before.size(); ++i) {
      const Tensor x = tensor_in(before[i]);
      if (x.rank() != 2 || !is_float(x.dtype())) continue;
      before[i] = placeholder(x.dtype(), x.shape());
      positions.push_back(i);
    }
    values_ = loop_.call.run(loop_.body, before);
    if (values_.size() != before.size()) return false;
    std::vector<ops::Carried> states;
    states.reserve(positions.size());
    for (const size_t i : positions)
      states.push_back({tensor_in(before[i]), tensor_in(values_[i])});
    const std::optional<ops::FoundCell> found = ops::find_cell(states);
    if (!found) return false;

    const bool hidden_is_first = same(found->hidden.before, states[0].before);
    const size_t hidden = hidden_is_first ? positions.front() : positions.back();
    if (inputs_.empty()) {
      layer_ = found->layer;
      hidden_ = hidden;
      if (found->cell) cell_ = hidden_is_first ? positions.back() : positions.front();
    }
    inputs_.push_back(found->input);
    outputs_.push_back(expand_dims(found->hidden.after, 0));
    return hidden == hidden_ && are_alike(found->layer, layer_);
  }

  /// The operand whose first rows the rounds took in turn.
  Tensor sequence_read() const {
    for (const LazyValue& value : initial_) {
      const Tensor& x = tensor_in(value);
      bool fits = x.rank() == 3 && x.extent(0) >= std::ssize(inputs_);
      for (int64_t i = 0; fits && i < std::ssize(inputs_); ++i)
        fits = same(inputs_[i], ops::select(x, 0, i));
      if (fits) return slice(x, 0, 0, std::ssize(inputs_));
    }
    return {};
  }

  /// What a value that is no state ends as. No tensor if the layer does not tell.
  Tensor bystander(size_t position, const Recurrence& layer) const {
    const Tensor& x = tensor_in(values_[position]);
    if (is_constant(x) || same(x, tensor_in(initial_[position]))) return x;
    if (same(x, outputs_.back())) return expand_dims(layer.hidden, 0);
    std::vector<Tensor> pieces;
    add_pieces(x, pieces);
    return std::ranges::equal(pieces, outputs_, same) ? layer.sequence : Tensor();
  }

  const Loop& loop_;
  const LazyValues& initial_;
  LazyValues values_;
  ops::RecurrentLayer layer_;
  size_t hidden_ = 0;
  std::optional<size_t> cell_;
  std::vector<Tensor> inputs_;   // of each round
  std::vector<Tensor> outputs_;  // as rows
};

}  // namespace

std::optional<LazyValues> as_recurrent_layer(const Loop& loop, const LazyValues& initial,
                                             int64_t most_steps) {
  return Probe(loop, initial).results(most_steps);
}

}  // namespace tercel::tflite
