// LSTM and GRU. A step has one phase, or two, in each of which every unit needs all the units of
// the phase before. So either one group of work-items takes a sequence through all its phases, or
// each phase is a launch.

#include <algorithm>

#include "backends/gpu/kernels/layers/lowerings.h"
#include "backends/gpu/kernels/layers/vectors.h"
#include "backends/gpu/source/expressions.h"
#include "graph/labels.h"

namespace tercel::gpu {
namespace {

struct Cell {
  const char* name;
  int gates;
  int phases;
  /// Statements that take the `sums` of a unit to the `result`.
  std::string_view update;
};

// `memory` holds two rows for each sequence: the cell states of even and odd steps.
constexpr Cell lstm_cell{"lstm", 4, 1, R"(
    const Vector before = turn == 0 ? LOAD(extra + at) : LOAD(memory + (turn + 1) % 2 * size + at);
    const Vector cell = logistic(GATE(2)) * before + logistic(GATE(0)) * tanh(GATE(3));
    STORE(cell, memory + turn % 2 * size + at);
    STORE(logistic(GATE(1)) * tanh(cell), result + turn * size + at);
    if (turn == turns - 1) STORE(cell, result + turns * size + at);)"};

constexpr Cell gru_cell{"gru", 3, 1, R"(
    const Vector kept = logistic(GATE(0));
    const Vector fresh = tanh(PROJECTED(2) + logistic(GATE(1)) * (sums[i][2] + LOAD(extra + unit)));
    STORE((1 - kept) * fresh + kept * LOAD(hidden + at), result + turn * size + at);)"};

// Here `memory` holds the hidden state once it is reset, and the update gate.
constexpr Cell gru_cell_that_resets_first{"gru", 3, 2, R"(
    if (is_second) {
      const Vector kept = LOAD(memory + size + at);
      const Vector fresh = tanh(PROJECTED(2) + (sums[i][2] + LOAD(extra + unit)));
      STORE((1 - kept) * fresh + kept * LOAD(hidden + at), result + turn * size + at);
    } else {
      STORE(logistic(GATE(1)) * LOAD(hidden + at), memory + at);
      STORE(logistic(GATE(0)), memory + size + at);
    })"};

constexpr std::string_view helpers = R"(
#define SHARES (ITEMS / ACROSS)
#define PROJECTED(gate) LOAD(projected + ((turn * sequences + row) * GATES + gate) * units + unit)
#define GATE(gate) (PROJECTED(gate) + sums[i][gate])
#if ITEMS == 1
#define WAIT()
#elif IS_CUDA
#define WAIT() BARRIER()
#else
#define WAIT() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
FUNCTION Vector logistic(Vector x) { return 1 / (1 + exp(-x)); }
)";

// ACROSS work-items lie along the units, and the others share the sum. A processor's last vector
// overlaps the one before.
constexpr std::string_view body = R"(
#if ITEMS > 1
    LOCAL Vector shares[GATES][ITEMS];
#endif
    const Index size = sequences * units;
    const Index first_row = quotient(GROUP, slices) * ROWS, first_unit = rest(GROUP, slices) * slice;
    const Index last_unit = first_unit + 2 * slice > units ? units : first_unit + slice;
    for (Index phase = first_phase; phase < last_phase; ++phase) {
      const Index turn = phase / PHASES;
      const bool is_second = phase % PHASES == 1;
      GLOBAL const $sum* hidden = turn == 0 ? initial : result + (turn - 1) * size;
      GLOBAL const $sum* inputs = is_second ? memory : hidden;
      for (Index next = first_unit; next < last_unit; next += ACROSS * LANES) {
        const Index own = next + ITEM % ACROSS * LANES, unit = LEAST(own, units - LANES);
        Vector sums[ROWS][GATES];
        EACH(i, ROWS) EACH(gate, GATES) sums[i][gate] = 0;
        $several_at_once
        for (Index k = ITEM / ACROSS; k < units; k += SHARES) {
          EACH(gate, GATES) {
            if (PHASES == 2 && (gate == 2) != is_second) continue;
            const Vector weight = LOAD(weights + (k * GATES + gate) * units + unit);
            EACH(i, ROWS) {
              const Vector input = inputs[LEAST(first_row + i, sequences - 1) * units + k];
              sums[i][gate] = multiply_add(input, weight, sums[i][gate]);
            }
          }
        }
#if ITEMS > 1
        EACH(gate, GATES) shares[gate][ITEM] = sums[0][gate];
        BARRIER();
        if (ITEM < ACROSS) {
          for (int share = 1; share < SHARES; ++share) {
            EACH(gate, GATES) sums[0][gate] += shares[gate][share * ACROSS + ITEM];
          }
        }
#endif
        EACH(i, ROWS) {
          const Index row = first_row + i, at = row * units + unit;
          if (ITEM < ACROSS && own < last_unit && row < sequences) {
            $update
          }
        }
        WAIT();
      }
    })";

}  // namespace

void lower_recurrent(PlanBuilder& builder, const Group& group) {
  const Tensor& x = group.anchor();
  const Traits& traits = builder.traits();
  const auto* gru = as<kind::Gru>(x);
  const Cell& cell = gru == nullptr             ? lstm_cell
                     : gru->reset_after_product ? gru_cell
                                                : gru_cell_that_resets_first;
  const int64_t turns = input_of(x).extent(0);
  const int64_t sequences = x.extent(1);
  const int64_t units = x.extent(2);
  const int64_t phases = turns * cell.phases;
  std::vector<View> operands;
  for (const Tensor& operand : inputs_of(x))
    operands.push_back(builder.row_major(builder.view(operand)));
  const View result = builder.result(x, {0, 1, 2});
  const View memory = builder.temporary(x.dtype(), Layout::row_major({2, sequences, units}));

  // A launch costs about as much as a compute unit takes to read that many weights from its cache.
  const bool is_processor = uses_vectors(traits);
  const int64_t launch_bytes = is_processor ? 2 << 20 : 256 << 10;
  constexpr int64_t most_launches = 4096;
  const bool is_spread = byte_size(input_of(x, 1)) > launch_bytes &&
                         sequences < traits.compute_units && phases <= most_launches;
  const int lanes = lanes_for(traits, x.dtype(), units);
  const int across = is_processor ? 1 : is_spread ? 8 : 64;
  const int rows = is_processor && sequences >= 2 * traits.compute_units
                       ? (sequences >= 4 * traits.compute_units ? 4 : 2)
                       : 1;
  const int64_t slice = !is_spread ? units : is_processor ? 4 * lanes : across;
  // The last slice takes what is left over, so that vectors which overlap are in the same one.
  const int64_t slices = std::max<int64_t>(units / slice, 1);

  const int64_t together = is_spread ? 1 : phases;
  for (int64_t phase = 0; phase < phases; phase += together) {
    Step step(builder);
    define_vectors(step, x.dtype(), lanes);
    define_constants(
        step, {{"GATES", cell.gates}, {"PHASES", cell.phases}, {"ACROSS", across}, {"ROWS", rows}});
    step.add_helpers(helpers);
    step.define("update", cell.update);
    step.define("several_at_once", is_processor ? "" : "PARTLY_UNROLLED");
    for (size_t i = 0; const char* name : {"projected", "weights", "initial", "extra"}) {
      step.read(operands[i++], name);
    }
    step.write(result, "result");
    step.write(memory, "memory");
    step.number(turns, "turns");
    step.number(sequences, "sequences");
    step.number(units, "units");
    step.number(slice, "slice");
    step.number(slices, "slices");
    step.number(phase, "first_phase");
    step.number(phase + together, "last_phase");
    step.launch(cell.name, flop_count(x) / phases * together,
                {ceil_div(sequences, rows) * slices, is_processor ? 1 : traits.group_items}, body);
  }
}

}  // namespace tercel::gpu
