#include "program/interpreter.h"

#include <array>
#include <unordered_set>

#include "core/fail.h"
#include "graph/labels.h"
#include "program/walk.h"

namespace tercel {
namespace {

bool awaits_computing(const Tensor& x) { return x && !is_constant(x) && !is<kind::Input>(x); }

}  // namespace

std::vector<Tensor> Interpreter::run(std::span<const Tensor> inputs) {
  const Region& body = program_.body;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]) values_[body.inputs[i]] = inputs[i];
  }
  for (const Step& step : body.steps) {
    if (step.live) run_step(step);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(body.outputs.size());
  for (const Slot slot : body.outputs) outputs.push_back(tensor_in(values_[slot]));
  return outputs;
}

void Interpreter::run_step(const Step& step) {
  try {
    const Call call(step, *this);
    const auto& function = step.implementation->function;
    if (const auto* one_result = std::get_if<Operator::OneResult>(&function)) {
      store_results(step, std::array{(*one_result)(call)});
    } else if (const auto* many = std::get_if<Operator::ManyResults>(&function)) {
      store_results(step, (*many)(call));
    } else {
      store_results(step, std::get<Operator::AnyResults>(function)(call));
    }
  } catch (const Error& error) {
    fail_in(step, error);
  }
  for (const Slot slot : step.last_uses) values_[slot] = {};
  if (!replacements_.empty()) rebase_pending();
}

template <class Results>
void Interpreter::store_results(const Step& step, Results results) {
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    const Slot slot = step.outputs[i];
    if (slot == left_out) continue;
    if (i < results.size()) values_[slot] = std::move(results[i]);
    const auto* tensor = std::get_if<Tensor>(&values_[slot]);
    if (i >= results.size() || (tensor != nullptr && !*tensor)) {
      fail(ErrorCode::unsupported, "Tercel does not implement its output {}", i);
    }
    if (tensor != nullptr) pending_.push_back(slot);
  }
}

void Interpreter::fail_in(const Step& step, const Error& error) const {
  std::string operands;
  for (const Slot slot : step.inputs) {
    operands += operands.empty() ? " of " : ", ";
    operands += slot == left_out ? "nothing" : type_label(values_[slot]);
  }
  fail(error.code(), "node {:?} ({}{}): {}", step.name, step.operation, operands, error.what());
}

Array Interpreter::read(const Tensor& x) {
  require(static_cast<bool>(x), "an operand is missing");
  const Tensor current = rebased(x);
  if (std::optional<Array> value = host_values_.find(current)) return *std::move(value);
  return cut(x);
}

Tensor Interpreter::result(Array array) { return constant(std::move(array)); }

// Every value that is still needed is computed along with `x`, so no later piece of the graph
// reaches back past the cut and repeats its work.
Array Interpreter::cut(const Tensor& x) {
  std::vector<Tensor> originals{x};
  std::vector<Tensor> wanted{rebased(x)};
  std::unordered_set<Fingerprint> seen{identity_of(x)};
  for (const Slot slot : pending_) {
    Tensor source = is_absent(values_[slot]) ? Tensor() : tensor_in(values_[slot]);
    while (source && is_view(source)) source = Tensor(input_of(source));  // views cost nothing
    if (!source || !seen.insert(identity_of(source)).second) continue;
    if (Tensor current = rebased(source); awaits_computing(current)) {
      originals.push_back(source);
      wanted.push_back(std::move(current));
    }
  }
  const std::vector<Array> arrays = compute_(wanted);
  for (size_t i = 0; i < arrays.size(); ++i) {
    replacements_[identity_of(originals[i])] = data(arrays[i]);
  }
  return arrays[0];
}

/// `x`, built on what the cuts in this step have computed.
Tensor Interpreter::rebased(const Tensor& x) {
  const auto done = [&](const Tensor& node) {
    return !awaits_computing(node) || replacements_.contains(identity_of(node));
  };
  const auto replacement = [&](const Tensor& node) {
    return awaits_computing(node) ? replacements_.at(identity_of(node)) : node;
  };
  if (replacements_.empty()) return x;
  finish_operands_first(x, done, [&](const Tensor& node) {
    std::vector<Tensor> operands;
    for (const Tensor& operand : inputs_of(node)) operands.push_back(replacement(operand));
    replacements_.emplace(identity_of(node), with_inputs(node, std::move(operands)));
  });
  return replacement(x);
}

// This waits for the step to end, since its operator holds on to tensors from before the cut.
void Interpreter::rebase_pending() {
  std::erase_if(pending_, [&](Slot slot) { return is_absent(values_[slot]); });
  for (const Slot slot : pending_) values_[slot] = rebased(tensor_in(values_[slot]));
  std::erase_if(pending_, [&](Slot slot) { return !awaits_computing(tensor_in(values_[slot])); });
  replacements_ = decltype(replacements_)();
}

}  // namespace tercel
