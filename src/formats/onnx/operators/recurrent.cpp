#include "formats/onnx/operators/recurrent.h"

#include <algorithm>
#include <cctype>

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "graph/node.h"
#include "ops/activations.h"
#include "ops/axes.h"
#include "ops/recurrent.h"

namespace tercel::onnx {
namespace {

using ops::Activation;
using ops::Cell;

/// Reads the step's activations in order. Each takes the next alpha and beta only if it has one.
class ActivationReader {
 public:
  explicit ActivationReader(const Call& call)
      : names_{call.attribute("activations", Strings{})},
        alphas_{call.attribute("activation_alpha", Floats{})},
        betas_{call.attribute("activation_beta", Floats{})} {}

  /// No function, if the next one is `usual`.
  Activation next(const std::string& usual) {
    std::string name = names_.next(usual);
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    if (name == usual) return {};
    if (name == "relu") return relu;
    if (name == "tanh") return tanh;
    if (name == "sigmoid") return sigmoid;
    if (name == "softsign") return ops::softsign;
    if (name == "softplus") return ops::softplus;
    if (name == "leakyrelu") return with(leaky_relu, alphas_.next(0.01F));
    if (name == "thresholdedrelu") return with(ops::thresholded_relu, alphas_.next(1));
    if (name == "elu") return with(ops::elu, alphas_.next(1));
    if (name == "hardsigmoid")
      return with(ops::hard_sigmoid, alphas_.next(0.2F), betas_.next(0.5F));
    if (name == "affine") return with(affine, alphas_.next(1), betas_.next(0));
    if (name == "scaledtanh") return with(scaled_tanh, alphas_.next(1), betas_.next(1));
    fail(ErrorCode::unsupported, "the activation \"{}\" is not supported", name);
  }

 private:
  template <class T>
  struct Queue {
    T next(const T& fallback) { return used < items.size() ? items[used++] : fallback; }

    std::vector<T> items;
    size_t used = 0;
  };

  static Activation with(auto function, auto... settings) {
    return [=](const Tensor& x) { return function(x, settings...); };
  }
  static Tensor affine(const Tensor& x, double alpha, double beta) { return alpha * x + beta; }
  static Tensor scaled_tanh(const Tensor& x, double alpha, double beta) {
    return alpha * tanh(beta * x);
  }

  Queue<std::string> names_;
  Queue<float> alphas_;
  Queue<float> betas_;
};

/// An operand of the given shape, or zeros if it is left out.
Tensor operand(const Call& call, int index, const Shape& shape) {
  if (!call.has_input(index)) return full(call.input(0).dtype(), shape, 0);
  require(call.input(index).shape() == shape, "operand {} must have the shape {}, not {}", index,
          shape, call.input(index).shape());
  return call.input(index);
}

std::vector<ops::RecurrentLayer> layers_of(const Call& call, Cell cell, const Tensor& input_weights,
                                           const Tensor& recurrent_weights) {
  const auto backward = choice<std::vector<bool>>(
      call, "direction",
      {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
  const int64_t directions = std::ssize(backward);
  const int64_t width = recurrent_weights.extent(-1);
  const int64_t rows = ops::gate_count(cell) * width;
  const Shape input_shape{directions, rows, call.input(0).extent(-1)};
  require(input_weights.shape() == input_shape &&
              recurrent_weights.shape() == Shape{directions, rows, width} &&
              call.integer("hidden_size", width) == width,
          "weights of {} and {} do not fit inputs of {} and a hidden size of {}",
          input_weights.shape(), recurrent_weights.shape(), call.input(0).shape(),
          call.integer("hidden_size", width));

  ActivationReader activations(call);
  std::vector<ops::RecurrentLayer> layers;
  for (int64_t i = 0; i < directions; ++i) {
    const Tensor biases = ops::select(operand(call, 3, {directions, 2 * rows}), 0, i);
    ops::RecurrentLayer layer{
        .cell = cell,
        .backward = backward[i],
        .input_weights = ops::select(input_weights, 0, i),
        .recurrent_weights = ops::select(recurrent_weights, 0, i),
        .input_bias = slice(biases, 0, 0, rows),
        .recurrent_bias = slice(biases, 0, rows, rows),
        .reset_after_product = flag(call, "linear_before_reset"),
        .coupled_gates = flag(call, "input_forget"),
    };
    if (call.has_input(7))
      layer.peepholes = ops::select(operand(call, 7, {directions, 3 * width}), 0, i);
    if (const auto* bound = call.find_attribute<float>("clip")) layer.clip = *bound;
    if (cell != Cell::plain) layer.gate = activations.next("sigmoid");
    layer.candidate = activations.next("tanh");
    if (cell == Cell::lstm) layer.output = activations.next("tanh");
    layers.push_back(std::move(layer));
  }
  return layers;
}

/// The lengths of the sequences, unless all are known to have every step.
Tensor lengths_of(const Call& call, const Tensor& x) {
  if (!call.has_input(4)) return {};
  Tensor lengths = operand(call, 4, {x.extent(1)});
  const bool whole =
      is_constant(lengths) && std::ranges::count(call.integers(4), x.extent(0)) == lengths.size();
  return whole ? Tensor{} : lengths;
}

std::vector<Tensor> run_layers(const Call& call, Cell cell, const Tensor& input_weights,
                               const Tensor& recurrent_weights) {
  const bool batch_first = flag(call, "layout");
  const Tensor x = permute_dims(call.input(0), batch_first ? Axes{1, 0, 2} : Axes{0, 1, 2});
  const std::vector<ops::RecurrentLayer> layers =
      layers_of(call, cell, input_weights, recurrent_weights);
  const int direction_axis = batch_first ? 1 : 0;
  Shape state_shape{x.extent(1), recurrent_weights.extent(-1)};
  state_shape.insert(direction_axis, std::ssize(layers));

  std::vector<Tensor> sequences;
  std::vector<Tensor> hiddens;
  std::vector<Tensor> cells;
  for (const ops::RecurrentLayer& layer : layers) {
    const auto initial = [&](int index) {
      return ops::select(operand(call, index, state_shape), direction_axis, std::ssize(sequences));
    };
    const Recurrence result = ops::run_layer(layer, x, initial(5), initial(6), lengths_of(call, x));
    sequences.push_back(batch_first ? swap_axes(result.sequence, 0, 1) : result.sequence);
    hiddens.push_back(result.hidden);
    cells.push_back(result.cell);
  }
  std::vector<Tensor> results{ops::stack(sequences, direction_axis + 1),
                              ops::stack(hiddens, direction_axis)};
  if (cell == Cell::lstm) results.push_back(ops::stack(cells, direction_axis));
  return results;
}

template <Cell cell>
std::vector<Tensor> recurrent(const Call& call) {
  return run_layers(call, cell, call.input(1), call.input(2));
}

}  // namespace

std::vector<Tensor> lstm_with(const Call& call, const Tensor& input_weights,
                              const Tensor& recurrent_weights) {
  return run_layers(call, Cell::lstm, input_weights, recurrent_weights);
}

Family recurrent_operators() {
  return {
      {"GRU", recurrent<Cell::gru>},
      {"LSTM", recurrent<Cell::lstm>},
      {"RNN", recurrent<Cell::plain>},
  };
}

}  // namespace tercel::onnx
