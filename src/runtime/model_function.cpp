// A model as a function of tensors, and its weights.

#include <unordered_map>

#include "core/boundary.h"
#include "core/fail.h"
#include "graph/labels.h"
#include "graph/tracking.h"
#include "runtime/arguments.h"
#include "runtime/unroller.h"
#include "tensor/pending.h"
#include "tercel/evaluate.h"

namespace tercel {
namespace {

/// The slot for each of `weights`, which are checked against the program's own.
std::vector<Slot> slots_for(const NamedTensors& weights, const Program& program) {
  if (weights.empty()) return {};
  std::unordered_map<std::string_view, Slot> unused(program.weights.begin(), program.weights.end());
  std::vector<Slot> slots;
  for (const auto& [name, x] : weights) {
    const auto found = unused.extract(name);
    require(!found.empty(), "the model has no weight {:?}, or it is given twice", name);
    const Tensor& own = tensor_in(program.constants[found.mapped()]);
    if (x.dtype() != own.dtype() || x.shape() != own.shape()) {
      fail(ErrorCode::bad_input, "weight {:?} is {}, but the model's is {}", name, type_label(x),
           type_label(own));
    }
    slots.push_back(found.mapped());
  }
  return slots;
}

LazyValues unroll(const Model::State& model, const NamedTensors& inputs,
                  const NamedTensors& weights) {
  model.expect_imported();
  const Program& program = model.program;
  const LazyValues arranged = arrange_inputs(model, inputs);
  check_inputs(program, arranged);
  Unroller unroller(program);
  for (size_t i = 0; const Tensor& x : model.tracked_weights())
    unroller.replace(program.weights[i++].second, x);
  for (size_t i = 0; const Slot slot : slots_for(weights, program))
    unroller.replace(slot, weights[i++].second);
  const Deferral deferral;
  return unroller.run(program.body, arranged);
}

}  // namespace

const std::vector<Tensor>& Model::State::tracked_weights() const {
  std::call_once(tracking_, [&] {
    const Deferral deferral;
    for (const auto& [name, slot] : program.weights) {
      const Tensor& x = tensor_in(program.constants[slot]);
      tracked_weights_.push_back(make_tracked(x.node().kind, inputs_of(x), x.dtype(), x.shape()));
    }
  });
  return tracked_weights_;
}

NamedTensors Model::weights() const {
  NamedTensors weights;
  for (const Tensor& x : state_->tracked_weights())
    weights.emplace_back(state_->program.weights[weights.size()].first, x);
  return weights;
}

Model Model::with_weights(const NamedTensors& weights) const {
  return at_boundary([&] {
    state_->expect_imported();
    Program program = state_->program;
    std::map<std::string, Array> replaced(state_->replaced_weights.begin(),
                                          state_->replaced_weights.end());
    for (size_t i = 0; const Slot slot : slots_for(weights, program)) {
      const auto& [name, x] = weights[i++];
      program.constants[slot] = constant(replaced[name] = elements_of(x));
    }
    return Model(std::make_shared<const State>(std::move(program), state_->origin,
                                               NamedArrays(replaced.begin(), replaced.end())));
  });
}

NamedTensors Model::operator()(const NamedTensors& inputs, const NamedTensors& weights) const {
  return at_boundary([&] {
    NamedTensors outputs;
    std::vector<Tensor> tensors;
    for (const LazyValue& value : unroll(*state_, inputs, weights)) {
      const std::string& name = state_->program.outputs[outputs.size()].name;
      if (!std::holds_alternative<Tensor>(value)) {
        fail(ErrorCode::unsupported, "output {:?} is {}, which only a session can give", name,
             type_label(value));
      }
      outputs.emplace_back(name, tensors.emplace_back(tensor_in(value)));
    }
    compute_if_due(tensors);
    return outputs;
  });
}

}  // namespace tercel
