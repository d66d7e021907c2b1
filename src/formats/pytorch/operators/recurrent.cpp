#include "ops/recurrent.h"

#include "formats/pytorch/operators/common.h"
#include "ops/selection.h"

namespace tercel::pytorch {
namespace {

enum class Unit : uint8_t { lstm, gru, tanh, relu };

/// PyTorch's gates are input, forget, candidate, output; and reset, update, candidate.
Tensor in_gate_order(const Tensor& x, ops::Cell cell) {
  if (cell == ops::Cell::plain) return x;
  const Integers order = cell == ops::Cell::lstm ? Integers{0, 3, 1, 2} : Integers{1, 0, 2};
  const Tensor gates = ops::split_axis(x, 0, std::ssize(order));
  return reshape(take(gates, constant(Array::of({std::ssize(order)}, order)), 0), x.shape());
}

/// From the input's weights and the state's, and then optionally their biases.
ops::RecurrentLayer layer_of(Unit unit, std::span<const Tensor> parameters) {
  const ops::Cell cell = unit == Unit::lstm  ? ops::Cell::lstm
                         : unit == Unit::gru ? ops::Cell::gru
                                             : ops::Cell::plain;
  const auto parameter = [&](size_t i) {
    const bool is_given = i < parameters.size() && parameters[i];
    return is_given ? in_gate_order(parameters[i], cell)
                    : full(parameters[0].dtype(), {parameters[0].extent(0)}, 0);
  };
  return {.cell = cell,
          .input_weights = parameter(0),
          .recurrent_weights = parameter(1),
          .input_bias = parameter(2),
          .recurrent_bias = parameter(3),
          .reset_after_product = true,
          .candidate = unit == Unit::relu ? ops::Activation(relu) : nullptr};
}

/// The hidden state, and the cell of an LSTM.
Sequence states_of(Args a, Unit unit) {
  Sequence states = a.sequence("hx");
  require(states.size() == (unit == Unit::lstm ? 2 : 1), "it cannot take {} states", states.size());
  return states;
}

Tensors run_layers(Args a, Unit unit, Tensor x, const Tensor& lengths) {
  expect_inference(a.flag("train") && a.real("dropout") != 0);
  const Sequence states = states_of(a, unit);
  const Sequence parameters = a.sequence("params");
  const int64_t directions = a.flag("bidirectional") ? 2 : 1;
  const int64_t each = a.flag("has_biases") ? 4 : 2;
  const int64_t count = element_count({a.integer("num_layers"), directions});
  if (count == 0 || parameters.size() != count * each) {
    fail(ErrorCode::unsupported, "it has {} parameters, not {}: Tercel lacks projections",
         parameters.size(), count * each);
  }
  Tensors hiddens;
  Tensors cells;
  Tensors sequences;
  for (int64_t i = 0; i < count; ++i) {
    ops::RecurrentLayer layer = layer_of(unit, parameters.items().subspan(i * each, each));
    layer.backward = i % directions == 1;
    const Recurrence result = ops::run_layer(layer, x, ops::select(states.items().front(), 0, i),
                                             ops::select(states.items().back(), 0, i), lengths);
    hiddens.push_back(result.hidden);
    if (unit == Unit::lstm) cells.push_back(result.cell);
    sequences.push_back(result.sequence);
    if (std::ssize(sequences) == directions) x = concat(std::exchange(sequences, {}), -1);
  }
  return {x, ops::stack(hiddens, 0), cells.empty() ? Tensor() : ops::stack(cells, 0)};
}

Tensor time_first(Args a, const Tensor& x) {
  return a.flag("batch_first") ? swap_axes(x, 0, 1) : x;
}

template <Unit unit>
Tensors over_padded(Args a) {
  Tensors results = run_layers(a, unit, time_first(a, a.self()), {});
  results[0] = time_first(a, results[0]);
  return results;
}

/// Sequences that are sorted by falling length, with only the steps that they have.
class Packing {
 public:
  /// Either of lengths and batch sizes counts, for each position, the others that exceed it.
  Packing(Args a, std::string_view name, bool by_length) : call_(a.call()) {
    const Tensor counts = call_.result(call_.compute(a.as(DType::i64, name)));
    const int64_t most = call_.compute(xp::max(counts)).to_integers()[0];
    running_ = less(expand_dims(iota(most), 1), counts);
    if (!by_length) running_ = matrix_transpose(running_);
    rows_ = call_.result(ops::nonzero_offsets(call_.compute(running_)));
  }

  Tensor batch_sizes() const { return xp::sum(running_, Axes{1}); }
  Tensor lengths() const { return xp::sum(running_, Axes{0}); }

  Tensor pack(const Tensor& padded) const {
    return take(ops::merge_axes(slice(padded, 0, 0, running_.extent(0)), 0, 2), rows_, 0);
  }

  Tensor unpack(const Tensor& packed, double padding) const {
    Shape shape = with_an_axis(packed).shape();
    shape[0] = running_.size();
    return ops::split_axis(scatter(full(packed.dtype(), shape, padding), rows_, packed), 0,
                           running_.extent(0));
  }

 private:
  const Call& call_;
  Tensor running_;  // [steps, batch]
  Tensor rows_;
};

template <Unit unit>
Tensors over_packed(Args a) {
  const Packing packing(a, "batch_sizes", false);
  Tensors results = run_layers(a, unit, packing.unpack(a.self(), 0), packing.lengths());
  results[0] = packing.pack(results[0]);
  return results;
}

Tensors pack(Args a) {
  const Packing packing(a, "lengths", true);
  return {packing.pack(time_first(a, a.self())), packing.batch_sizes()};
}

Tensors unpack(Args a) {
  const Packing packing(a, "batch_sizes", false);
  const double padding = a.real("padding_value");
  const Tensor x = packing.unpack(a.self(), padding);
  const int64_t more = std::max(a.integer("total_length"), x.extent(0)) - x.extent(0);
  return {time_first(a, ops::pad_axis(x, 0, 0, more, padding)), packing.lengths()};
}

template <Unit unit>
Tensors step(Args a) {
  const Sequence states = states_of(a, unit);
  const Tensors parameters{a.tensor("w_ih"), a.tensor("w_hh"), a.optional("b_ih"),
                           a.optional("b_hh")};
  const Recurrence result = ops::run_layer(layer_of(unit, parameters), expand_dims(a.self(), 0),
                                           states.items().front(), states.items().back(), {});
  return {result.hidden, result.cell};
}

template <Unit unit>
Tensor hidden_after_step(Args a) {
  return step<unit>(a)[0];
}

}  // namespace

Rows recurrent_rows() {
  constexpr std::string_view padded =
      "input, hx, params, has_biases:bool, num_layers, dropout, train, bidirectional, batch_first";
  constexpr std::string_view packed =
      "data, batch_sizes, hx, params, has_biases, num_layers, dropout, train, bidirectional";
  constexpr std::string_view cell = "input, hx, w_ih, w_hh, b_ih, b_hh";
  return {
      {"lstm", padded, over_padded<Unit::lstm>, Gives::triple},
      {"lstm", packed, over_packed<Unit::lstm>, Gives::triple},
      {"gru", padded, over_padded<Unit::gru>, Gives::pair},
      {"gru", packed, over_packed<Unit::gru>, Gives::pair},
      {"rnn_tanh", padded, over_padded<Unit::tanh>, Gives::pair},
      {"rnn_tanh", packed, over_packed<Unit::tanh>, Gives::pair},
      {"rnn_relu", padded, over_padded<Unit::relu>, Gives::pair},
      {"rnn_relu", packed, over_packed<Unit::relu>, Gives::pair},
      {"lstm_cell", cell, step<Unit::lstm>, Gives::pair},
      {"gru_cell", cell, hidden_after_step<Unit::gru>},
      {"rnn_tanh_cell", cell, hidden_after_step<Unit::tanh>},
      {"rnn_relu_cell", cell, hidden_after_step<Unit::relu>},
      {"_pack_padded_sequence", "input, lengths, batch_first", pack, Gives::pair},
      {"_pad_packed_sequence", "data, batch_sizes, batch_first, padding_value, total_length",
       unpack, Gives::pair},
  };
}

}  // namespace tercel::pytorch
