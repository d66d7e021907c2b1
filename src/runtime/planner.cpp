#include "runtime/planner.h"

#include <array>

#include "core/fail.h"
#include "program/description.h"
#include "runtime/arguments.h"
#include "runtime/growth.h"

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

Fingerprint key_of_shapes(const Arguments& arguments) {
  Fingerprinter fingerprinter;
  for (const Array& input : arguments.arrays) fingerprinter.add(input.size()).add(input.shape());
  for (const Shape& shape : arguments.state_shapes) fingerprinter.add(shape);
  return fingerprinter.finish();
}

std::shared_ptr<Specialization> without_plan(const Arguments& arguments) {
  auto specialization = std::make_shared<Specialization>();
  specialization->inputs.reserve(arguments.arrays.size());
  for (const Array& input : arguments.arrays) {
    specialization->inputs.push_back({input.dtype(), input.size(), input.shape()});
  }
  specialization->state_shapes.assign(arguments.state_shapes.begin(), arguments.state_shapes.end());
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
                 std::vector<Feedback> feedback, int64_t cache_bytes)
    : id_(new_planner_id()),
      program_(std::move(program)),
      feedback_(std::move(feedback)),
      evaluator_(std::move(backend), cache_bytes, weight_bytes(*program_)),
      signatures_(cache_bytes, weight_bytes(*program_)) {}

std::shared_ptr<const Specialization> Planner::specialize(const Arguments& arguments) {
  Recent& recent = recents[id_ % recents.size()];
  if (recent.planner == id_) {
    std::shared_ptr<const Specialization> last = recent.specialization.lock();
    if (last && last->holds_for(arguments)) [[likely]] {
      return last;
    }
  }
  Cache::Result found = look_up(arguments);
  // The cache has to see a second use, or it would take the plan for one that is used only once.
  if (found.reused) recent = {id_, found.plan};
  return std::move(found.plan);
}

// Only a trace tells which inputs steer. So the first plan is filed under the shapes alone, and one
// for other values under that key and the values of the inputs that steered the first, and so on.
Planner::Cache::Result Planner::look_up(const Arguments& arguments) {
  const std::span<const Array> inputs = arguments.arrays;
  check_inputs(*program_, inputs);
  const auto make = [&]() -> std::shared_ptr<const Specialization> {
    try {
      return plan(arguments, as_tensors(inputs, data));
    } catch (const NeedsRun&) {
      return without_plan(arguments);
    }
  };
  for (Fingerprint key = key_of_shapes(arguments);;) {
    Cache::Result found = signatures_.find_or_make(key, make);
    if (!found.reused || found.plan->holds_for(arguments)) return found;
    Fingerprinter longer;
    longer.add(key);
    for (const auto& input : found.plan->steering) {
      longer.add(Fingerprint::of_bytes(inputs[input.position].bytes()));
    }
    key = longer.finish();
  }
}

void Planner::plan_ahead(const Arguments& arguments) {
  check_inputs(*program_, arguments.arrays);
  try {
    signatures_.find_or_make(key_of_shapes(arguments), [&] {
      return plan(arguments, as_tensors(arguments.arrays, placeholder_like));
    });
  } catch (const NeedsRun&) {
    return;  // the first run plans
  }
}

std::shared_ptr<const Specialization> Planner::plan(const Arguments& arguments,
                                                    const std::vector<Tensor>& tensors) {
  Interpreter interpreter(*program_, [](auto) -> std::vector<Array> { throw NeedsRun(); });
  const std::vector<Tensor> inputs = filled_parts(tensors, arguments);
  const std::vector<Tensor> outputs = trace(interpreter, inputs);

  const std::shared_ptr<Specialization> result = without_plan(arguments);
  std::vector<Tensor> given;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i]) continue;
    given.push_back(tensors[i]);
    result->given.push_back(i);
  }
  std::vector<TracedState> states;
  states.reserve(feedback_.size());
  for (const auto [output, input] : feedback_) {
    states.push_back({tensors[input], inputs[input], output});
  }
  const Graph graph =
      grow_in_place(Graph(std::move(given), outputs, program_->constants.size()), states);
  for (const TracedState& state : states) {
    result->next_states.push_back({outputs[state.output].shape(), appends_in_place(graph, state)});
  }
  for (const Tensor& input : interpreter.steering_inputs()) {
    const size_t position = result->given.at(graph.index_of(input));
    result->steering.push_back({position, arguments.arrays[position].clone()});
  }
  for (const Tensor& x : graph.outputs())
    result->outputs.push_back({x.dtype(), x.size(), x.shape()});
  result->plan = evaluator_.compile(graph);
  return result;
}

std::vector<Array> Planner::interpret(const Arguments& arguments,
                                      const Interpreter::Compute& compute) const {
  Interpreter interpreter(*program_, compute);
  return compute(trace(interpreter, filled_parts(as_tensors(arguments.arrays, data), arguments)));
}

std::vector<Tensor> Planner::filled_parts(std::vector<Tensor> buffers,
                                          const Arguments& arguments) const {
  for (size_t i = 0; i < feedback_.size(); ++i) {
    Tensor& buffer = buffers[feedback_[i].input];
    if (buffer) buffer = filled_part(buffer, arguments.state_shapes[i]);
  }
  return buffers;
}

std::vector<Tensor> Planner::trace(Interpreter& interpreter, std::span<const Tensor> inputs) const {
  std::vector<Tensor> outputs;
  try {
    outputs = interpreter.run(inputs);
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
  for (const Feedback& link : feedback_) check_next_state(*program_, link, outputs[link.output]);
  return outputs;
}

}  // namespace tercel
