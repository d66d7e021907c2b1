#include "program/interpreter.h"

#include <array>

#include "core/fail.h"
#include "program/origins.h"
#include "tercel/cancel.h"

namespace tercel {

LazyValues Interpreter::run(const Region& region, LazyValues inputs) {
  inputs.resize(region.inputs.size());
  for (size_t i = 0; const Slot slot : region.inputs) {
    LazyValue& input = inputs[i++];
    store(slot, is_absent(input) ? LazyValue(Interpreter::value(slot)) : std::move(input));
  }
  run_steps(region);
  LazyValues outputs = std::move(inputs);  // for its memory
  outputs.clear();
  for (const Slot slot : region.outputs) outputs.push_back(value(slot));
  release(region.leftovers);
  return outputs;
}

void Interpreter::run_steps(const Region& region) {
  for (const Step& step : region.steps) {
    if (!step.live) continue;
    apply(step);
    release(step.last_uses);
  }
}

const LazyValue& Interpreter::value(Slot slot) {
  return is_absent(values_[slot]) ? program_.constants[slot] : values_[slot];
}

void Interpreter::release(std::span<const Slot> slots) {
  for (const Slot slot : slots) values_[slot] = {};
}

void Interpreter::apply(const Step& step) {
  CancelScope::check();
  try {
    const Call call(step, *this);
    const auto& function = step.implementation->function;
    if (const auto* one_result = std::get_if<Operator::OneResult>(&function)) {
      store_results(step, std::array{(*one_result)(call)});
    } else if (const auto* many_results = std::get_if<Operator::ManyResults>(&function)) {
      store_results(step, (*many_results)(call));
    } else {
      store_results(step, std::get<Operator::AnyResults>(function)(call));
    }
  } catch (const Error& error) {
    fail_in(step, error);
  }
}

template <class Results>
void Interpreter::store_results(const Step& step, Results results) {
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] == left_out) continue;
    LazyValue result = i < results.size() ? LazyValue(std::move(results[i])) : Tensor();
    if (const auto* tensor = std::get_if<Tensor>(&result); tensor != nullptr && !*tensor) {
      fail(ErrorCode::unsupported, "Tercel does not implement its output {}", i);
    }
    Origins::note(step, result);
    store(step.outputs[i], std::move(result));
  }
}

void Interpreter::fail_in(const Step& step, const Error& error) {
  std::string operands;
  for (const Slot slot : step.inputs) {
    operands += operands.empty() ? " of " : ", ";
    operands += slot == left_out ? "nothing" : type_label(Interpreter::value(slot));
  }
  fail(error.code(), "node {:?} ({}{}): {}", step.name, step.operation, operands, error.what());
}

}  // namespace tercel
