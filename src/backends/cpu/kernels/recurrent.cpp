// LSTM and GRU. Each thread keeps the same hidden units, of all the gates, for the whole sequence,
// so its share of the recurrent weights stays in its own L2.

#include <algorithm>

#include "backends/cpu/kernels/kernels.h"
#include "backends/cpu/kernels/packing.h"
#include "backends/cpu/split.h"
#include "core/denormals.h"
#include "graph/labels.h"

namespace tercel::cpu {
namespace {

class Recurrent {
 public:
  Recurrent(PlanBuilder& builder, Step& step, const Tensor& x)
      : routines_(&builder.routines()),
        steps_(input_of(x).extent(0)),
        batch_(x.extent(1)),
        width_(x.extent(2)),
        gate_count_(is<kind::Lstm>(x) ? 4 : 3),
        reset_first_(is<kind::Gru>(x) && !as<kind::Gru>(x)->reset_after_product),
        panels_(width_, width_, *routines_) {
    const auto dense = [&](int index) {
      return step.read(builder.row_major(builder.view(input_of(x, index))));
    };
    projected_ = dense(0);
    initial_ = dense(2);
    extra_ = dense(3);
    // [hidden, gates * hidden] becomes one matrix a gate.
    const View& weights = builder.view(input_of(x, 1));
    const Strides& strides = weights.layout.strides;
    weights_ = step.read(pack(builder,
                              weights.with({{gate_count_, width_, width_},
                                            {width_ * strides[1], strides[0], strides[1]},
                                            weights.layout.offset}),
                              1));
    states_ = step.write(builder.result(x, {0, 1, 2}));
    gates_ =
        step.write(builder.temporary(DType::f32, Layout::row_major({batch_, gate_count_, width_})));
    masked_ = step.write(builder.temporary(DType::f32, Layout::row_major({batch_, width_})));

    const int64_t cycles = std::max<int64_t>(batch_, 2) * gate_count_ * panels_.size() / 16;
    workers_ = static_cast<int>(
        std::min<int64_t>({builder.threads(), task_count(builder.threads(), cycles), panels_.count,
                           max_phase_parts}));
    state_rows_ = evenly_spaced(batch_, width_);
    gate_rows_ = evenly_spaced(batch_, gate_count_ * width_);
  }

  void operator()(const Frame& frame) const {
    const int64_t state_size = batch_ * width_;
    float* states = frame.at(states_);
    float* cells = states + steps_ * state_size;
    if (gate_count_ == 4) std::copy_n(frame.at(extra_), state_size, cells);
    // Where the reset gate comes first, the last product needs that gate of every unit.
    const int64_t phases_per_step = reset_first_ ? 2 : 1;
    parallel_phases(workers_, steps_ * phases_per_step, [&](int64_t phase, int part) {
      const DenormalsAsZero mode;
      const int64_t index = phase / phases_per_step;
      const Range panels = part_of(panels_.count, workers_, part);
      const Moment now{frame.at(weights_),
                       frame.at(projected_) + index * gate_count_ * state_size,
                       index == 0 ? frame.at(initial_) : states + (index - 1) * state_size,
                       frame.at(gates_),
                       states + index * state_size,
                       index % 2 == 1};
      // The other threads' units are asked for all at once, rather than one miss after another.
      for (int64_t i = 0; workers_ > 1 && i < state_size; i += 16)
        __builtin_prefetch(now.before + i);
      if (gate_count_ == 4) {
        advance_lstm(now, panels, cells);
        return;
      }
      if (phase % phases_per_step == 0) open_gru_gates(now, panels, frame.at(masked_));
      if (phase % phases_per_step == phases_per_step - 1)
        advance_gru(now, panels, frame.at(extra_), frame.at(masked_));
    });
  }

 private:
  struct Moment {
    const float* weights;
    const float* projected;
    const float* before;
    float* gates;
    float* after;
    /// Going back and forth meets first the weights that the cache has kept from the last step.
    bool backward;
  };

  Range units_of(Range panels) const {
    return {panels_.first_column(panels.first),
            std::min(panels_.first_column(panels.last), width_)};
  }

  /// gates = state @ weights, finished as `finish` says of the first gate's first unit.
  void multiply(const Moment& now, const float* state, Range gates, Range panels,
                const Finish& finish) const {
    const Run run{0, width_};
    const int64_t count = gates.size() * panels.size();
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position = now.backward ? count - 1 - i : i;
      const int64_t gate = gates.first + position / panels.size();
      const int64_t panel = panels.first + position % panels.size();
      const int64_t unit = panels_.first_column(panel);
      const int64_t offset = gate * width_ + unit;
      routines_->multiply(
          {state,
           state_rows_.data(),
           {&run, 1},
           now.weights + gate * panels_.size() + panels_.offset(panel),
           {now.gates + offset, gate_rows_.data(), batch_, panels_.columns_in(panel)},
           false,
           finish.from(unit, offset),
           {},
           true});
    }
  }

  void advance_lstm(const Moment& now, Range panels, float* cells) const {
    multiply(now, now.before, {0, 4}, panels, {.residual = now.projected});
    const Range units = units_of(panels);
    for (int64_t row = 0; row < batch_; ++row) {
      const int64_t state = state_rows_[row] + units.first;
      routines_->lstm_cell(now.gates + gate_rows_[row] + units.first, width_, cells + state,
                           now.after + state, units.size());
    }
  }

  void open_gru_gates(const Moment& now, Range panels, float* masked) const {
    multiply(now, now.before, {0, 2}, panels, {.residual = now.projected});
    const Range units = units_of(panels);
    for (const int64_t gate : {0, 1}) {
      routines_->activation(UnaryFunction::sigmoid)(
          {now.gates + gate * width_ + units.first, gate_rows_.data(), batch_, units.size()}, {});
    }
    for (int64_t row = 0; reset_first_ && row < batch_; ++row) {
      const float* reset = now.gates + gate_rows_[row] + width_;
      const int64_t state = state_rows_[row];
      std::transform(reset + units.first, reset + units.last, now.before + state + units.first,
                     masked + state + units.first, std::multiplies());
    }
  }

  void advance_gru(const Moment& now, Range panels, const float* bias, const float* masked) const {
    multiply(now, reset_first_ ? masked : now.before, {2, 3}, panels, {.bias = bias});
    const Range units = units_of(panels);
    for (int64_t row = 0; row < batch_; ++row) {
      const int64_t first = gate_rows_[row] + units.first;
      const int64_t state = state_rows_[row] + units.first;
      const float* gates = now.gates + first;
      routines_->gru_cell(gates, reset_first_ ? nullptr : gates + width_,
                          now.projected + first + 2 * width_, gates + 2 * width_,
                          now.before + state, now.after + state, units.size());
    }
  }

  const Routines* routines_;
  int64_t steps_;
  int64_t batch_;
  int64_t width_;
  int64_t gate_count_;
  bool reset_first_;
  Panels panels_;
  Place projected_;
  Place initial_;
  Place extra_;  // an LSTM's first cell state, or a GRU's candidate bias
  Place weights_;
  Place states_;
  Place gates_;
  Place masked_;  // the state times the reset gate
  int workers_ = 1;
  std::vector<int64_t> state_rows_;
  std::vector<int64_t> gate_rows_;
};

}  // namespace

void lower_recurrent(PlanBuilder& builder, const Group& group) {
  Step step(builder);
  Recurrent kernel(builder, step, group.result());
  step.emit(operation_name(group.result()), flop_count(group.result()), std::move(kernel));
}

}  // namespace tercel::cpu
