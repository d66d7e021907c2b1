// Recurrent layers compute in floats, whatever type their weights have, and start from zeros.

#include "ops/recurrent.h"

#include <array>

#include "formats/tflite/operators/families.h"
#include "formats/tflite/operators/operands.h"
#include "ops/axes.h"

namespace tercel::tflite {
namespace {

/// A step takes up to 60 nodes, and a node some hundreds of bytes.
constexpr int64_t most_unrolled_steps = 20'000;

constexpr int64_t tanh_code = 4;

/// As floats. No tensor if it is left out or empty.
Tensor parameter(const Call& call, int input) {
  if (!call.has_input(input) || call.input(input).size() == 0) return {};
  const ops::Quantization quantization = quantization_of(call, Side::input, input);
  return quantization.scale ? ops::dequantize(call.input(input), quantization)
                            : cast(call.input(input), DType::f32);
}

Tensor required_parameter(const Call& call, int input) {
  Tensor x = parameter(call, input);
  require(static_cast<bool>(x), "its input {} is missing", input);
  return x;
}

/// To [steps, batch, features], or back.
Tensor by_time(const Call& call, const Tensor& x) {
  require(x.rank() == 3, "it takes a batch of sequences");
  return flag(call, "time_major") ? x : swap_axes(x, 0, 1);
}

Tensor initial_state(const Call& call, int input, const Shape& shape) {
  return call.has_input(input) ? reshape(real(call, input), shape) : full(DType::f32, shape, 0);
}

Tensor bounded(const Tensor& x, float bound) { return bound > 0 ? clip(x, -bound, bound) : x; }

/// One direction of an LSTM.
class Lstm {
 public:
  /// Where each kind of operand starts. A direction's weights and biases lie together.
  struct Operands {
    int weights;
    int states;
    std::optional<int> norms;
  };

  Lstm(const Call& call, const Operands& at)
      : call_(call), at_(at), is_coupled_(!parameter(call, at.weights)) {
    // In the order of `lstm`. The file has input, forget, candidate, output.
    for (const int gate : {0, 3, 1, 2}) {
      const int source = gate == 0 && is_coupled_ ? 1 : gate;
      const Tensor gain = at.norms ? parameter(call, *at.norms + source) : Tensor();
      gates_.push_back(
          {required_parameter(call, at.weights + source),
           required_parameter(call, at.weights + 4 + source),
           required_parameter(call, at.weights + 11 + source),
           source == 2 ? Tensor() : parameter(call, at.weights + 8 + std::min(source, 2)), gain});
    }
  }

  Tensor run(const Tensor& x) const {
    const Tensor recurrent = matrix_transpose(joined(&Gate::recurrent_weights));
    const Tensor projection = parameter(call_, at_.weights + 15);
    const int64_t width = gates_[0].bias.extent(0);
    Tensor hidden = initial_state(call_, at_.states, {x.extent(1), recurrent.extent(0)});
    Tensor cell = initial_state(call_, at_.states + 1, {x.extent(1), width});
    Tensor projected = matmul(x, matrix_transpose(joined(&Gate::input_weights)));
    if (!gates_[0].gain) projected = projected + joined(&Gate::bias);
    if (!projection && is_plain(x.extent(0)))
      return lstm(projected, recurrent, hidden, cell).sequence;

    if (x.extent(0) > most_unrolled_steps) {
      fail(ErrorCode::unsupported, "this kind of LSTM takes at most {} steps", most_unrolled_steps);
    }
    const Tensor projection_bias = parameter(call_, at_.weights + 16);
    std::vector<Tensor> sequence;
    for (int64_t step = 0; step < x.extent(0); ++step) {
      const Tensor sums = ops::select(projected, 0, step) + matmul(hidden, recurrent);
      const Tensor forget = sigmoid(entering(sums, 2, cell));
      const Tensor input = is_coupled_ ? 1 - forget : sigmoid(entering(sums, 0, cell));
      cell =
          bounded(forget * cell + input * activated(call_, entering(sums, 3, cell)), cell_clip());
      hidden = sigmoid(entering(sums, 1, cell)) * activated(call_, cell);
      if (projection) {
        hidden = matmul(hidden, matrix_transpose(projection));
        if (projection_bias) hidden = hidden + projection_bias;
        hidden = bounded(hidden, call_.attribute<float>("projection_clip"));
      }
      sequence.push_back(hidden);
    }
    return ops::stack(sequence, 0);
  }

 private:
  struct Gate {
    Tensor input_weights;
    Tensor recurrent_weights;
    Tensor bias;
    Tensor peephole;
    Tensor gain;  ///< Of its layer norm.
  };

  float cell_clip() const { return call_.attribute<float>("cell_clip"); }

  /// From zero, a cell grows by at most 1 in a step.
  bool is_plain(int64_t steps) const {
    const bool may_clip = cell_clip() > 0 && (call_.has_input(at_.states + 1) ||
                                              cell_clip() < static_cast<float>(steps));
    return !may_clip && !is_coupled_ && call_.integer("activation", 0) == tanh_code &&
           std::ranges::none_of(gates_,
                                [](const Gate& gate) { return gate.peephole || gate.gain; });
  }

  Tensor joined(Tensor Gate::* part) const {
    return concat(std::array{gates_[0].*part, gates_[1].*part, gates_[2].*part, gates_[3].*part},
                  0);
  }

  Tensor entering(const Tensor& sums, int index, const Tensor& cell) const {
    constexpr double epsilon = 1e-8;
    const Gate& gate = gates_[index];
    Tensor x = slice(sums, 1, index * cell.extent(1), cell.extent(1));
    if (gate.peephole) x = x + gate.peephole * cell;
    require(!gate.gain == !gates_[0].gain, "only some of its gates are normalized");
    return gate.gain ? layer_norm(x, 1, epsilon) * gate.gain + gate.bias : x;
  }

  const Call& call_;
  Operands at_;
  bool is_coupled_;  // it takes in as much as it forgets, and has no input gate
  std::vector<Gate> gates_;
};

Tensor one_way_lstm(const Call& call) {
  return stored(call, by_time(call, Lstm(call, {1, 18, 20}).run(by_time(call, real(call, 0)))));
}

std::vector<Tensor> two_way_lstm(const Call& call) {
  if (parameter(call, 39)) fail(ErrorCode::unsupported, "Tercel lacks its auxiliary input");
  const Tensor x = by_time(call, real(call, 0));
  std::vector directions{by_time(call, Lstm(call, {1, 35}).run(x)),
                         by_time(call, ops::flip(Lstm(call, {18, 37}).run(ops::flip(x, 0)), 0))};
  return flag(call, "merge_outputs") ? std::vector{concat(directions, -1)} : directions;
}

Tensor one_way_rnn(const Call& call) {
  const Tensor x = by_time(call, real(call, 0));
  const Tensor bias = required_parameter(call, 3);
  const ops::RecurrentLayer layer{.input_weights = required_parameter(call, 1),
                                  .recurrent_weights = required_parameter(call, 2),
                                  .input_bias = bias,
                                  .recurrent_bias = scalar(DType::f32, 0),
                                  .candidate = [&](const Tensor& y) { return activated(call, y); }};
  const Tensor hidden = initial_state(call, 4, {x.extent(1), bias.size()});
  return by_time(call, ops::run_layer(layer, x, hidden, {}, {}).sequence);
}

}  // namespace

Family recurrent_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", two_way_lstm},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", one_way_lstm},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", one_way_rnn},
  };
}

}  // namespace tercel::tflite
