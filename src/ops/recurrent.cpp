#include "ops/recurrent.h"

#include <limits>

#include "core/fail.h"
#include "ops/axes.h"
#include "ops/indexing.h"

namespace tercel::ops {
namespace {

/// A step takes up to 40 nodes, and a node some hundreds of bytes.
constexpr int64_t most_unrolled_steps = 20'000;

bool is_unusual(const RecurrentLayer& layer) {
  return layer.cell == Cell::plain || layer.peepholes || layer.gate || layer.candidate ||
         layer.output || layer.clip || layer.coupled_gates;
}

/// One layer on one input, always forward in time.
class Pass {
 public:
  /// `running` is [steps, batch, 1], or no tensor if every sequence has all the steps.
  Pass(const RecurrentLayer& layer, const Tensor& x, Tensor running)
      : layer_(layer),
        width_(layer.recurrent_weights.extent(-1)),
        weights_(matrix_transpose(layer.recurrent_weights)),
        running_(std::move(running)) {
    Tensor bias = layer.recurrent_bias;
    if (layer.cell == Cell::gru) {
      candidate_bias_ = part(bias, 2);
      bias = pad_axis(slice(bias, 0, 0, 2 * width_), 0, 0, width_, 0);
    }
    projected_ = matmul(x, matrix_transpose(layer.input_weights)) + (layer.input_bias + bias);
  }

  Recurrence fused(const Tensor& hidden, const Tensor& cell) const {
    if (layer_.cell == Cell::gru) {
      return gru(projected_, weights_, hidden, candidate_bias_, layer_.reset_after_product);
    }
    if (!running_) return lstm(projected_, weights_, hidden, cell);
    // Past its end, a sequence takes in nothing and forgets nothing, which keeps its cell.
    constexpr double wide_open = std::numeric_limits<double>::infinity();
    const Tensor idle = constant(Array::of<double>({4}, {-wide_open, 0, wide_open, 0}));
    return lstm(where(running_, projected_, repeat(cast(idle, cell.dtype()), 0, width_)), weights_,
                hidden, cell);
  }

  Recurrence unrolled(Tensor hidden, Tensor cell) const {
    const int64_t steps = projected_.extent(0);
    if (steps > most_unrolled_steps) {
      fail(ErrorCode::unsupported, "this kind of recurrent layer takes at most {} steps, not {}",
           most_unrolled_steps, steps);
    }
    std::vector<Tensor> sequence{slice(expand_dims(hidden, 0), 0, 0, 0)};
    for (int64_t step = 0; step < steps; ++step) {
      const Tensor x = select(projected_, 0, step);
      if (layer_.cell == Cell::lstm) {
        const Tensor previous = cell;
        std::tie(hidden, cell) = lstm_step(x, hidden, cell);
        if (running_) cell = where(select(running_, 0, step), cell, previous);
      } else {
        hidden = layer_.cell == Cell::gru ? gru_step(x, hidden)
                                          : candidate(x + matmul(hidden, weights_));
      }
      sequence.push_back(expand_dims(hidden, 0));
    }
    return {concat(sequence, 0), hidden, cell};
  }

 private:
  Tensor part(const Tensor& x, int index) const { return slice(x, -1, index * width_, width_); }

  Tensor bounded(const Tensor& x) const {
    return layer_.clip ? clip(x, -*layer_.clip, *layer_.clip) : x;
  }

  Tensor gate(const Tensor& x) const {
    return layer_.gate ? layer_.gate(bounded(x)) : sigmoid(bounded(x));
  }

  Tensor candidate(const Tensor& x) const {
    return layer_.candidate ? layer_.candidate(bounded(x)) : tanh(bounded(x));
  }

  std::pair<Tensor, Tensor> lstm_step(const Tensor& x, const Tensor& hidden,
                                      const Tensor& cell) const {
    const Tensor sums = x + matmul(hidden, weights_);
    const auto peeping = [&](int index, const Tensor& seen) {
      const Tensor sum = part(sums, index);
      return gate(layer_.peepholes ? sum + part(layer_.peepholes, index) * seen : sum);
    };
    const Tensor input = peeping(0, cell);
    const Tensor forget = layer_.coupled_gates ? 1 - input : peeping(2, cell);
    const Tensor next = forget * cell + input * candidate(part(sums, 3));
    return {peeping(1, next) * (layer_.output ? layer_.output(next) : tanh(next)), next};
  }

  Tensor gru_step(const Tensor& x, const Tensor& hidden) const {
    const auto recall = [&](const Tensor& h, int index) {
      return matmul(h, part(weights_, index));
    };
    const Tensor update = gate(part(x, 0) + recall(hidden, 0));
    const Tensor reset = gate(part(x, 1) + recall(hidden, 1));
    const Tensor recalled = layer_.reset_after_product
                                ? reset * (recall(hidden, 2) + candidate_bias_)
                                : recall(reset * hidden, 2) + candidate_bias_;
    return (1 - update) * candidate(part(x, 2) + recalled) + update * hidden;
  }

  const RecurrentLayer& layer_;
  int64_t width_;
  Tensor weights_;
  Tensor running_;
  Tensor candidate_bias_;
  Tensor projected_;
};

}  // namespace

Recurrence run_layer(const RecurrentLayer& layer, const Tensor& x, const Tensor& hidden,
                     const Tensor& cell, const Tensor& lengths) {
  const auto in_order = [&](const Tensor& sequence) {
    if (!layer.backward) return sequence;
    return lengths ? reverse_sequences(sequence, lengths, 0, 1) : flip(sequence, 0);
  };
  const Tensor ends = lengths ? along(checked_lengths(lengths, x.extent(0)), 1, x) : Tensor{};
  const Tensor running = lengths ? less(positions(x, 0), ends) : Tensor{};

  const Pass pass(layer, in_order(x), running);
  Recurrence result = is_unusual(layer) ? pass.unrolled(hidden, cell) : pass.fused(hidden, cell);
  if (lengths) {
    const Tensor initial = expand_dims(hidden, 0);
    const Tensor states = concat(std::array{initial, result.sequence}, 0);
    result.hidden = squeeze(take_along_axis(states, broadcast_to(ends, initial.shape()), 0), 0);
    result.sequence = where(running, result.sequence, 0);
  }
  result.sequence = in_order(result.sequence);
  return result;
}

}  // namespace tercel::ops
