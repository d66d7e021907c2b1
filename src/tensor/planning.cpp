#include "tensor/planning.h"

#include <algorithm>

#include "tensor/backends.h"
#include "tensor/plan_cache.h"
#include "tensor/thread_state.h"

namespace tercel {
namespace {

/// For each entry of a walk, whether it is a number that has become an input. Empty if none has.
using Lifted = std::vector<bool>;

bool is_number(const Tensor& x) {
  return x.node().size == 1 && is_constant(x) && is<kind::Constant>(x) &&
         as<kind::Constant>(x)->weight->resident() != nullptr;
}

/// Whether `x` runs about as fast on a number that is an input. A power does not.
bool takes_any_number(const Tensor& x) {
  return !is_constant(x) && is<kind::Binary, kind::Select>(x) && !is(x, BinaryFunction::pow);
}

/// `x` on other operands, with the shortcuts that the builder leaves out for users' tensors.
Tensor rebuilt(const Tensor& x, std::vector<Tensor> operands) {
  if (is<kind::Reshape>(x)) return reshape(operands[0], x.shape());
  if (is<kind::Broadcast>(x)) return broadcast_to(operands[0], x.shape());
  if (const auto* view = as<kind::Transpose>(x)) return permute_dims(operands[0], view->order);
  return with_inputs(x, std::move(operands));
}

/// `copies` has the node that each entry has become.
Placing placing_of(const Walk& walk, std::span<const int> outputs, std::span<const Tensor> copies) {
  Placing placing;
  for (int position = 0; position < walk.size(); ++position) {
    placing.involves_gpu |= life_of(walk.tensor(position)).device != 0;
  }
  for (int position = 0; placing.involves_gpu && position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    if (walk.is_input(position) || (is_view(x) && !is<kind::Slice>(x))) continue;
    placing.devices.emplace(identity_of(copies[position]), life_of(x).device);
  }
  if (!outputs.empty()) placing.of_outputs = life_of(walk.tensor(outputs[0])).device;
  return placing;
}

std::shared_ptr<const Plan> compile(const Walk& walk, std::span<const int> outputs,
                                    const Lifted& lifted, const Modes& modes) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> copies(walk.size());
  std::vector<Tensor> stand_ins(walk.size());
  std::vector<int> depths(walk.size());
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    if (walk.is_input(position) || (!lifted.empty() && lifted[position])) {
      stand_ins[position] = inputs.emplace_back(placeholder(x.dtype(), x.shape()));
    }
    if (walk.is_input(position) || (is_constant(x) && !is_tracked(x))) {
      copies[position] = is_constant(x) ? x : stand_ins[position];
      continue;
    }
    const std::span<const int> from = walk.operands(position);
    std::vector<Tensor> operands;
    for (const int operand : from) {
      const bool stands_in = stand_ins[operand] && takes_any_number(x);
      operands.push_back(stands_in ? stand_ins[operand] : copies[operand]);
      depths[position] = std::max(depths[position], depths[operand] + 1);
    }
    // First operands run first, so `total = term + total` would keep all its terms at once.
    const bool commutes = is(x, BinaryFunction::add) || is(x, BinaryFunction::multiply) ||
                          is(x, BinaryFunction::maximum) || is(x, BinaryFunction::minimum);
    if (commutes && depths[from[1]] > depths[from[0]] + 8) std::swap(operands[0], operands[1]);
    copies[position] =
        is_move(x) ? mark_move(operands[0], life_of(x).device) : rebuilt(x, std::move(operands));
  }
  std::vector<Tensor> results;
  for (const int output : outputs) results.push_back(copies[output]);
  return compile_tensors({std::move(inputs), std::move(results), copies.size()},
                         placing_of(walk, outputs, copies), modes);
}

/// Equal for walks that differ only in their inputs' elements and in numbers that can be inputs.
Fingerprint structure_of(const Walk& walk, std::span<const int> outputs, const Modes& modes) {
  Fingerprinter key;
  key.add(planning_key(modes)).add(outputs);
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    const Node& node = x.node();
    if (node.life.device != 0) key.add('d').add(node.life.device);
    if (walk.is_input(position) || is_number(x)) {
      key.add('i').add(node.constant).add(node.dtype).add(node.shape);
    } else if (node.constant) {
      key.add('c').add(node.fingerprint);
    } else {
      add_kind(key.add('o').add(node.dtype).add(node.shape), node.kind);
      key.add(walk.operands(position));
      if (takes_any_number(x)) continue;
      for (const Tensor& operand : node.inputs) {
        if (is_number(operand)) key.add(identity_of(operand));
      }
    }
  }
  return key.finish();
}

struct CachedPlan {
  struct Number {
    int position;
    Fingerprint value;
  };

  std::shared_ptr<const Plan> plan;
  std::vector<Number> built_in;
  Lifted lifted;

  int64_t footprint() const {
    return plan->footprint() + std::ssize(built_in) * int64_t{sizeof(Number)};
  }
  int64_t packed_bytes() const { return plan->packed_bytes(); }
};

}  // namespace

std::shared_ptr<const Plan> make_plan(const Walk& walk, std::span<const int> outputs,
                                      const Modes& modes) {
  return compile(walk, outputs, {}, modes);
}

BoundPlan find_plan(const Walk& walk, std::span<const int> outputs) {
  constexpr int64_t room_for_weights = int64_t{128} << 20;
  static auto* const cache = new PlanCache<CachedPlan>(2 * default_cache_bytes, room_for_weights);
  const Modes modes = this_thread.modes;
  Lifted lifted;
  const auto make = [&] {
    CachedPlan made{compile(walk, outputs, lifted, modes), {}, lifted};
    for (int position = 0; position < walk.size(); ++position) {
      if (!is_number(walk.tensor(position)) || (!lifted.empty() && lifted[position])) continue;
      made.built_in.push_back({position, identity_of(walk.tensor(position))});
    }
    return std::make_shared<const CachedPlan>(std::move(made));
  };
  const auto departure = [&](const CachedPlan& found) -> std::optional<Fingerprint> {
    std::vector<int> changed;
    for (const auto& [position, value] : found.built_in) {
      if (identity_of(walk.tensor(position)) != value) changed.push_back(position);
    }
    if (changed.empty()) return std::nullopt;
    lifted = found.lifted;
    lifted.resize(walk.size());
    for (const int position : changed) lifted[position] = true;
    return fingerprint_of(changed);
  };
  const auto found = cache->find_fitting(structure_of(walk, outputs, modes), make, departure).plan;

  BoundPlan bound{found->plan};
  bound.inputs.reserve(std::min(walk.size(), 16));
  for (int position = 0; position < walk.size(); ++position) {
    if (walk.is_input(position)) {
      bound.inputs.push_back(*walk[position].elements);
    } else if (!found->lifted.empty() && found->lifted[position]) {
      bound.inputs.push_back(*as<kind::Constant>(walk.tensor(position))->weight->resident());
    }
  }
  return bound;
}

void run_plan(const Plan& plan, std::span<const Array> inputs, std::span<Array> outputs) {
  plan.run(inputs, outputs, {});
  ++this_thread.stats.plans_run;
  for (Array& output : outputs) {
    if (output.dtype() == DType::string) output = output.clone();  // or the inputs would own them
  }
}

}  // namespace tercel
