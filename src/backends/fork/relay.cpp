#include "backends/fork/relay.h"

#include <algorithm>
#include <map>

#include "backends/gpu/device.h"
#include "backends/piece.h"
#include "core/stopwatch.h"
#include "graph/labels.h"

namespace tercel {
namespace {

/// An array of a run. The caller's inputs come first, and then the caller's outputs.
struct Slot {
  DType dtype;
  Shape shape;
  gpu::Device* memory = nullptr;
  int writer = -1;  ///< A kernel of the report.
  int last_stage = -1;
};

/// A leg's plan or, without one, a copy between memories.
struct Stage {
  std::shared_ptr<const Plan> plan;
  std::vector<int> inputs;
  std::vector<int> outputs;
  size_t kernel_count = 1;
};

class Relay final : public Plan {
 public:
  Relay(const Graph& graph, std::span<const Leg> legs)
      : input_count_(static_cast<int>(graph.inputs().size())),
        given_count_(input_count_ + static_cast<int>(graph.outputs().size())) {
    Homes homes;
    for (const Tensor& x : graph.inputs()) homes[graph.index_of(x)] = {add_slot(x, nullptr)};
    for (const Tensor& x : graph.outputs()) add_slot(x, nullptr);

    const std::vector<int> owners = owners_of(graph, legs);
    std::vector<std::vector<Tensor>> results(legs.size());
    std::vector<std::vector<int>> result_slots(legs.size());
    const auto deliver = [&](int index, int slot) {
      const int leg = std::max(owners[source_of(graph, owners, index)], 0);
      results[leg].push_back(graph.nodes()[index]);
      result_slots[leg].push_back(slot);
      if (!homes.contains(index)) homes[index] = {slot};
    };
    for (int slot = input_count_; const Tensor& x : graph.outputs())
      deliver(graph.index_of(x), slot++);

    // From the last leg back, since what a leg has to give follows from what later ones take.
    std::vector<Piece> pieces;
    for (int leg = static_cast<int>(legs.size()) - 1; leg >= 0; --leg) {
      const auto elsewhere = [&](int index) { return owners[index] >= 0 && owners[index] != leg; };
      for (const int source :
           pieces.emplace_back(cut_piece(graph, results[leg], elsewhere)).sources) {
        if (homes.contains(source)) continue;
        deliver(source, add_slot(graph.nodes()[source], legs[owners[source]].memory));
      }
    }
    std::ranges::reverse(pieces);
    for (size_t leg = 0; leg < legs.size(); ++leg) {
      if (results[leg].empty()) continue;
      Stage stage{legs[leg].compile(pieces[leg].graph), {}, result_slots[leg]};
      for (const int source : pieces[leg].sources) {
        stage.inputs.push_back(bring(graph.nodes()[source], homes[source], legs[leg].memory));
      }
      const PlanReport part = stage.plan->report();
      add_stage(std::move(stage), part);
    }
  }

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override {
    std::vector<Array> arrays(slots_.size());
    std::ranges::copy(outputs, std::ranges::copy(inputs, arrays.begin()).out);
    for (int index = 0; index < std::ssize(stages_); ++index) {
      const Stage& stage = stages_[index];
      std::vector<Array> taken;
      std::vector<Array> given;
      taken.reserve(stage.inputs.size());
      for (const int slot : stage.inputs) taken.push_back(arrays[slot]);
      for (const int slot : stage.outputs) {
        const Slot& form = slots_[slot];
        if (slot >= given_count_) arrays[slot] = array_on(form.memory, form.dtype, form.shape);
        given.push_back(arrays[slot]);
      }
      const std::span seconds =
          kernel_seconds.first(kernel_seconds.empty() ? 0 : stage.kernel_count);
      kernel_seconds = kernel_seconds.subspan(seconds.size());
      if (stage.plan) {
        stage.plan->run(taken, given, seconds);
      } else {
        Stopwatch stopwatch;
        copy_elements(taken[0], given[0]);
        std::ranges::fill(seconds, stopwatch.lap());
      }
      for (const int slot : stage.inputs) {
        if (slots_[slot].last_stage == index) arrays[slot] = {};
      }
    }
  }

  PlanReport report() const override { return report_; }
  int64_t footprint() const override { return total(&Plan::footprint); }
  int64_t packed_bytes() const override { return total(&Plan::packed_bytes); }

 private:
  /// By a node's index, the slot that it is computed in, and then those of its copies.
  using Homes = std::map<int, std::vector<int>>;

  static std::vector<int> owners_of(const Graph& graph, std::span<const Leg> legs) {
    std::vector<int> owners(graph.size(), -1);
    for (int leg = 0; leg < std::ssize(legs); ++leg) {
      for (const Tensor& x : legs[leg].nodes) owners[graph.index_of(x)] = leg;
    }
    return owners;
  }

  /// Looks past the nodes that are in no leg.
  static int source_of(const Graph& graph, std::span<const int> owners, int index) {
    while (owners[index] < 0 && !inputs_of(graph.nodes()[index]).empty()) {
      index = graph.index_of(input_of(graph.nodes()[index]));
    }
    return index;
  }

  int add_slot(const Tensor& x, gpu::Device* memory) {
    slots_.push_back({x.dtype(), x.shape(), x.dtype() == DType::string ? nullptr : memory});
    return static_cast<int>(slots_.size()) - 1;
  }

  /// A slot with `x` in that memory. A plan copies the caller's arrays itself, wherever they are.
  int bring(const Tensor& x, std::vector<int>& homes, gpu::Device* memory) {
    const int from = homes.front();
    if (from < given_count_ || x.dtype() == DType::string) return from;
    const auto found =
        std::ranges::find(homes, memory, [&](int slot) { return slots_[slot].memory; });
    if (found != homes.end()) return *found;
    const KernelReport copy{.name = memory != nullptr ? "upload" : "download",
                            .detail = type_label(x),
                            .bytes = byte_size(x),
                            .reads_inputs = {0},
                            .writes_outputs = {0},
                            .device = (memory != nullptr ? memory : slots_[from].memory)->name()};
    add_stage({nullptr, {from}, {homes.emplace_back(add_slot(x, memory))}}, {.kernels = {copy}});
    return homes.back();
  }

  void add_stage(Stage stage, const PlanReport& part) {
    const auto first = static_cast<int>(report_.kernels.size());
    for (KernelReport kernel : part.kernels) {
      for (int& earlier : kernel.reads_kernels) earlier += first;
      for (const int input : std::exchange(kernel.reads_inputs, {})) {
        const int slot = stage.inputs[input];
        if (slot < input_count_) kernel.reads_inputs.push_back(slot);
        if (slots_[slot].writer >= 0) kernel.reads_kernels.push_back(slots_[slot].writer);
      }
      for (const int output : std::exchange(kernel.writes_outputs, {})) {
        const int slot = stage.outputs[output];
        slots_[slot].writer = static_cast<int>(report_.kernels.size());
        if (slot < given_count_) kernel.writes_outputs.push_back(slot - input_count_);
      }
      report_.kernels.push_back(std::move(kernel));
    }
    for (const auto& [offset, bytes, first_kernel, last_kernel] : part.buffers) {
      report_.buffers.push_back({offset, bytes, first + first_kernel, first + last_kernel});
    }
    report_.arena_bytes = std::max(report_.arena_bytes, part.arena_bytes);
    report_.constant_bytes += part.constant_bytes;
    for (const int slot : stage.inputs) slots_[slot].last_stage = static_cast<int>(stages_.size());
    stage.kernel_count = part.kernels.size();
    stages_.push_back(std::move(stage));
  }

  int64_t total(int64_t (Plan::*amount)() const) const {
    int64_t sum = 0;
    for (const Stage& stage : stages_) sum += stage.plan ? (*stage.plan.*amount)() : 0;
    return sum;
  }

  int input_count_;
  int given_count_;
  std::vector<Slot> slots_;
  std::vector<Stage> stages_;
  PlanReport report_;
};

}  // namespace

std::shared_ptr<const Plan> make_relay(const Graph& graph, std::span<const Leg> legs) {
  return legs.size() == 1 ? legs[0].compile(graph) : std::make_shared<Relay>(graph, legs);
}

}  // namespace tercel
