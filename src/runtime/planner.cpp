#include "runtime/planner.h"

#include <array>

#include "core/fail.h"
#include "program/description.h"
#include "runtime/arguments.h"

namespace tercel {
namespace {

/// Ends a trace that was to make one plan, when an operator reads what only a run can tell.
struct NeedsRun : std::exception {};

/// The signature that a thread last used. Weak, so that plans go when their session does.
struct Recent {
  uint64_t planner = 0;
  std::weak_ptr<const Specialization> specialization;
};

// Several, for a thread that takes turns between sessions, such as an encoder and a decoder.
thread_local std::array<Recent, 16> recents;

uint64_t new_planner_id() {
  static std::atomic<uint64_t> issued = 0;
  return ++issued;
}

int64_t weight_bytes(const Program& program) { return summarize(program).weight_bytes; }

Fingerprint key_of_shapes(std::span<const Array> inputs) {
  Fingerprinter fingerprinter;
  for (const Array& input : inputs) fingerprinter.add(input.size()).add(input.shape());
  return fingerprinter.finish();
}

std::shared_ptr<Specialization> without_plan(std::span<const Array> inputs) {
  auto specialization = std::make_shared<Specialization>();
  for (const Array& input : inputs) {
    specialization->inputs.push_back({input.dtype(), input.size(), input.shape()});
  }
  return specialization;
}

Tensor placeholder_like(Array array) {  // NOLINT(*-value-param): it stands in for `data`
  return placeholder(array.dtype(), array.shape());
}

std::vector<Tensor> as_tensors(std::span<const Array> inputs, Tensor (*make)(Array)) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const Array& input : inputs) tensors.push_back(input.has_value() ? make(input) : Tensor());
  return tensors;
}

}  // namespace

Planner::Planner(std::shared_ptr<const Program> program, std::shared_ptr<const Backend> backend,
                 int64_t cache_bytes)
    : id_(new_planner_id()),
      program_(std::move(program)),
      evaluator_(std::move(backend), cache_bytes, weight_bytes(*program_)),
      signatures_(cache_bytes, weight_bytes(*program_)) {}

std::shared_ptr<const Specialization> Planner::specialize(std::span<const Array> inputs) {
  Recent& recent = recents[id_ % recents.size()];
  if (recent.planner == id_) {
    std::shared_ptr<const Specialization> last = recent.specialization.lock();
    if (last && last->holds_for(inputs)) [[likely]] {
      return last;
    }
  }
  Cache::Result found = look_up(inputs);
  // The cache has to see a second use, or it would take the plan for one that is used only once.
  if (found.reused) recent = {id_, found.plan};
  return std::move(found.plan);
}

// Only a trace tells which inputs steer. So the first plan is filed under the shapes alone, and one
// for other values under that key and the values of the inputs that steered the first, and so on.
Planner::Cache::Result Planner::look_up(std::span<const Array> inputs) {
  check_inputs(*program_, inputs);
  const auto make = [&]() -> std::shared_ptr<const Specialization> {
    try {
      return plan(inputs, as_tensors(inputs, data));
    } catch (const NeedsRun&) {
      return without_plan(inputs);
    }
  };
  for (Fingerprint key = key_of_shapes(inputs);;) {
    Cache::Result found = signatures_.find_or_make(key, make);
    if (!found.reused || found.plan->holds_for(inputs)) return found;
    Fingerprinter longer;
    longer.add(key);
    for (const auto& input : found.plan->steering) {
      longer.add(Fingerprint::of_bytes(inputs[input.position].bytes()));
    }
    key = longer.finish();
  }
}

void Planner::plan_ahead(std::span<const Array> inputs) {
  check_inputs(*program_, inputs);
  try {
    signatures_.find_or_make(key_of_shapes(inputs),
                             [&] { return plan(inputs, as_tensors(inputs, placeholder_like)); });
  } catch (const NeedsRun&) {
    return;  // the first run plans
  }
}

std::shared_ptr<const Specialization> Planner::plan(std::span<const Array> inputs,
                                                    std::span<const Tensor> tensors) {
  Interpreter interpreter(*program_, [](auto) -> std::vector<Array> { throw NeedsRun(); });
  std::vector<Tensor> outputs = trace(interpreter, inputs, tensors);

  const std::shared_ptr<Specialization> result = without_plan(inputs);
  std::vector<Tensor> given;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i]) continue;
    given.push_back(tensors[i]);
    result->given.push_back(i);
  }
  const Graph graph(std::move(given), std::move(outputs));
  for (const Tensor& input : interpreter.steering_inputs()) {
    const size_t position = result->given.at(graph.index_of(input));
    result->steering.push_back({position, inputs[position].clone()});
  }
  for (const Tensor& x : graph.outputs())
    result->outputs.push_back({x.dtype(), x.size(), x.shape()});
  result->plan = evaluator_.compile(graph);
  return result;
}

std::vector<Array> Planner::interpret(std::span<const Array> inputs,
                                      const Interpreter::Compute& compute) const {
  Interpreter interpreter(*program_, compute);
  return compute(trace(interpreter, inputs, as_tensors(inputs, data)));
}

std::vector<Tensor> Planner::trace(Interpreter& interpreter, std::span<const Array> inputs,
                                   std::span<const Tensor> tensors) const {
  std::vector<Tensor> outputs;
  try {
    outputs = interpreter.run(tensors);
  } catch (const Error& error) {
    const std::string conflict = axis_conflict(*program_, inputs);
    if (error.code() != ErrorCode::bad_input || conflict.empty()) throw;
    fail(error.code(), "{}, and the model fails at {}", conflict, error.what());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& info = program_->outputs[i];
    if (info.declares_dtype && outputs[i].dtype() != info.dtype) {
      fail(ErrorCode::invalid_model, "output {:?} is declared as {}, but the model computes {}",
           info.name, info.dtype, outputs[i].dtype());
    }
  }
  return outputs;
}

}  // namespace tercel
