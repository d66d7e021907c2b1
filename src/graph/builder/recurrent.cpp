#include "core/fail.h"
#include "graph/node.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

/// Checks (projected, weights, hidden, extra) for a cell with `gates` gates.
void check_operands(const std::vector<Tensor>& operands, int64_t gates, bool extra_is_state) {
  const Tensor& hidden = operands[2];
  require(is_float(hidden.dtype()) && hidden.rank() == 2 && operands[0].rank() == 3,
          "a recurrent layer cannot take inputs of {} with a state of {} {}", operands[0].shape(),
          hidden.dtype(), hidden.shape());
  const int64_t batch = hidden.extent(0);
  const int64_t width = hidden.extent(1);
  const std::array<Shape, 4> expected{Shape{operands[0].extent(0), batch, gates * width},
                                      Shape{width, gates * width}, hidden.shape(),
                                      extra_is_state ? hidden.shape() : Shape{width}};
  for (size_t i = 0; i < expected.size(); ++i) {
    require(operands[i].dtype() == hidden.dtype() && operands[i].shape() == expected[i],
            "a recurrent layer with a state of {} takes {} {}, not {} {}", hidden.shape(),
            hidden.dtype(), expected[i], operands[i].dtype(), operands[i].shape());
  }
}

Tensor last_of(const Tensor& sequence, const Tensor& initial) {
  const int64_t steps = sequence.extent(0);
  return steps == 0 ? initial : squeeze(slice(sequence, 0, steps - 1, 1), 0);
}

}  // namespace

Recurrence lstm(const Tensor& projected, const Tensor& weights, const Tensor& hidden,
                const Tensor& cell) {
  std::vector<Tensor> operands{projected, weights, hidden, cell};
  check_operands(operands, 4, true);
  const int64_t steps = projected.extent(0);
  const Tensor states = make_node(kind::Lstm{}, std::move(operands), hidden.dtype(),
                                  {steps + 1, hidden.extent(0), hidden.extent(1)});
  const Tensor sequence = slice(states, 0, 0, steps);
  return {sequence, last_of(sequence, hidden), last_of(states, cell)};
}

Recurrence gru(const Tensor& projected, const Tensor& weights, const Tensor& hidden,
               const Tensor& candidate_bias, bool reset_after_product) {
  std::vector<Tensor> operands{projected, weights, hidden, candidate_bias};
  check_operands(operands, 3, false);
  const Tensor sequence =
      make_node(kind::Gru{reset_after_product}, std::move(operands), hidden.dtype(),
                {projected.extent(0), hidden.extent(0), hidden.extent(1)});
  return {sequence, last_of(sequence, hidden)};
}

}  // namespace tercel
