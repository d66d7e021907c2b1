#include "tensor/trace.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/tracking.h"
#include "tensor/buffers.h"
#include "tensor/pending.h"
#include "tensor/planning.h"
#include "tercel/evaluate.h"

namespace tercel {
namespace {

/// The lists of a replay. A thread keeps them from one to the next, so that they need no
/// allocating.
struct Lists {
  std::vector<Tensor> bindings;
  std::vector<Tensor> tensors;
  std::vector<Array> inputs;
  std::vector<Array> outputs;
};

thread_local Lists idle_lists;

bool is_inside(const Tensor& x, uint64_t /*limit*/) { return life_of(x).unbound || is_constant(x); }

}  // namespace

Trace::Trace(const TensorFunction& function, std::span<const Tensor> arguments) {
  std::vector<Tensor> stand_ins;
  for (const Tensor& x : arguments)
    stand_ins.push_back(x ? make_leaf(x.dtype(), x.shape(), life_of(x).device) : x);
  std::vector<Tensor> outputs;
  std::vector<Tracing::Assignment> assignments;
  const Modes outer = modes();
  {
    // What it makes of tensors from outside is computed once, and must keep its history.
    const ModeScope scope({.cached = outer.cached,
                           .fuse = outer.fuse,
                           .share_buffers = outer.share_buffers,
                           .record = true,
                           .fork = outer.fork});
    Tracing tracing;
    for (const Tensor& result : function(stand_ins)) {
      has_result_.push_back(static_cast<bool>(result));
      if (result) outputs.push_back(result);
    }
    conditions_ = tracing.conditions();
    actions_ = std::move(tracing).finish(assignments, residences_);
  }
  for (const auto& [variable, value] : assignments) {
    assigned_.push_back(variable);
    outputs.push_back(value);
  }
  for (const Tracing::Action& action : actions_) stand_ins.push_back(action.stand_in);
  std::unordered_map<const Node*, int> bindings;
  for (int index = 0; index < std::ssize(stand_ins); ++index) {
    if (stand_ins[index]) bindings[&stand_ins[index].node()] = index;
  }

  const Walk walk(outputs, is_inside);
  for (int position = 0; position < walk.size(); ++position) {
    const Tensor& x = walk.tensor(position);
    Step& step = steps_.emplace_back(Step{x});
    if (is_constant(x)) {
      const GraphLock lock;
      if (walk[position].held) constants_ = Ancestry::with(constants_, x);
      continue;
    }
    step.operands.assign(walk.operands(position).begin(), walk.operands(position).end());
    if (!walk.is_input(position)) continue;
    inputs_.push_back(position);
    if (!life_of(x).unbound) continue;
    require(bindings.contains(&x.node()),
            "a compiled function uses a {} {} that is a placeholder, or is left from another trace",
            x.dtype(), x.shape());
    step.binding = bindings[&x.node()];
  }
  // The last first: a backward pass then finishes with each layer before it goes on to the next.
  outputs_.assign(walk.roots().rbegin(), walk.roots().rend());
  plan_ = make_plan(walk, outputs_, outer);
}

bool Trace::holds() const {
  return std::ranges::all_of(conditions_, [](const auto& one) { return *one.flag == one.value; }) &&
         std::ranges::all_of(residences_, &Tracing::Residence::holds);
}

void Trace::bind(std::span<const Tensor> arguments, std::vector<Tensor>& bindings) const {
  bindings.assign(arguments.begin(), arguments.end());
  for (const Tracing::Action& action : actions_) bindings.push_back(action.perform());
}

void Trace::deliver(std::span<Tensor> outputs, std::vector<Tensor>& results) const {
  auto next = outputs.rbegin();
  results.clear();
  for (const bool is_there : has_result_)
    results.push_back(is_there ? std::move(*next++) : Tensor());
  for (const Variable& variable : assigned_) variable.set(*next++);
}

void Trace::replay(std::span<const Tensor> arguments, std::vector<Tensor>& results) const {
  // Taken and not borrowed, since a user's operation may replay another trace.
  Lists lists = std::move(idle_lists);
  auto& [bindings, tensors, inputs, outputs] = lists;
  bind(arguments, bindings);
  for (const int input : inputs_) {
    const Step& step = steps_[input];
    tensors.push_back(step.binding < 0 ? step.tensor : bindings[step.binding]);
  }
  compute(tensors);
  const std::shared_ptr<Ancestry> ancestors = Ancestry::make();
  {
    const GraphLock lock;
    ancestors->add(constants_);
    for (const Tensor& x : tensors) {
      inputs.push_back(*known_elements(x));
      if (!is_float(x.dtype())) continue;
      ancestors->add(life_of(x).ancestors);
      ancestors->add(x);
    }
  }
  for (const int output : outputs_) {
    const Tensor& x = steps_[output].tensor;
    outputs.push_back(allocate_elements(gpu_numbered(life_of(x).device), x.dtype(), x.shape()));
  }
  run_plan(*plan_, inputs, outputs);

  tensors.clear();
  for (Array& output : outputs) {
    life_of(tensors.emplace_back(make_leaf(std::move(output)))).ancestors = ancestors;
  }
  deliver(tensors, results);
  bindings.clear();
  tensors.clear();
  inputs.clear();
  outputs.clear();
  idle_lists = std::move(lists);
}

void Trace::rebuild(std::span<const Tensor> arguments, std::vector<Tensor>& results) const {
  std::vector<Tensor> outputs;
  {
    const Deferral deferral;
    std::vector<Tensor> bindings;
    bind(arguments, bindings);
    std::vector<Tensor> built;
    built.reserve(steps_.size());
    for (const auto& [x, from, binding] : steps_) {
      if (from.empty()) {
        built.push_back(binding < 0 ? x : bindings[binding]);
        continue;
      }
      std::vector<Tensor> operands;
      operands.reserve(from.size());
      for (const int operand : from) operands.push_back(built[operand]);
      built.push_back(make_tracked(x.node().kind, std::move(operands), x.dtype(), x.shape()));
      life_of(built.back()).detached = life_of(x).detached;
      life_of(built.back()).device = life_of(x).device;
    }
    for (const int output : outputs_) outputs.push_back(alias(built[output]));
  }
  compute_if_due(outputs);
  deliver(outputs, results);
}

}  // namespace tercel
