#pragma once

#include <functional>
#include <optional>

#include "tercel/functions.h"

namespace tercel::ops {

enum class Cell : uint8_t { plain, gru, lstm };

constexpr int64_t gate_count(Cell cell) {
  if (cell == Cell::plain) return 1;
  return cell == Cell::gru ? 3 : 4;
}

using Activation = std::function<Tensor(const Tensor&)>;

/// One direction of a recurrent layer. Gates are in the order that `lstm` and `gru` take.
struct RecurrentLayer {
  Cell cell = Cell::plain;
  bool backward = false;
  Tensor input_weights;      ///< [gates * hidden, features]
  Tensor recurrent_weights;  ///< [gates * hidden, hidden]
  Tensor input_bias;         ///< [gates * hidden]
  Tensor recurrent_bias;     ///< [gates * hidden]
  bool reset_after_product = false;

  // Any of these makes a layer unusual, so that it is unrolled step by step.

  Tensor peepholes;  ///< [3 * hidden]: input, output, forget
  /// In place of the sigmoid of the gates, the tanh of the candidate, and the tanh of an LSTM's
  /// cell.
  Activation gate;
  Activation candidate;
  Activation output;
  /// Bounds what enters the gates and the candidate.
  std::optional<double> clip;
  /// Whether an LSTM forgets as much as it takes in.
  bool coupled_gates = false;
};

/// Runs over `x`, [steps, batch, features], from the states `hidden` and, for an LSTM, `cell`. If
/// `lengths` is given, each sequence ends there: its outputs are zero from then on, and its states
/// stay as they were.
Recurrence run_layer(const RecurrentLayer& layer, const Tensor& x, const Tensor& hidden,
                     const Tensor& cell, const Tensor& lengths);

}  // namespace tercel::ops
