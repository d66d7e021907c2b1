#include "runtime/planner.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "program/description.h"
#include "runtime/arguments.h"
#include "runtime/growth.h"
#include "runtime/values.h"

namespace tercel {
namespace {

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

bool suits_plan(const ValueInfo& info) {
  return info.is_plain_tensor() && info.dtype != DType::string;
}

/// Calls `run`, and says so if what it refuses may come of inputs that disagree.
template <class Run>
auto noting_conflicts(const Program& program, const LazyValues& inputs, const Run& run) {
  try {
    return run();
  } catch (const Error& error) {
    const std::string conflict = axis_conflict(program, inputs);
    if (error.code() != ErrorCode::bad_input || conflict.empty()) throw;
    fail(error.code(), "{}, and the model fails at {}", conflict, error.what());
  }
}

LazyValues as_values(std::span<const Tensor> tensors) {
  LazyValues values;
  values.reserve(tensors.size());
  for (const Tensor& x : tensors) values.push_back(x ? x : LazyValue());
  return values;
}

}  // namespace

Planner::Planner(std::shared_ptr<const Program> program, std::shared_ptr<const Backend> backend,
                 std::vector<Feedback> feedback, int64_t cache_bytes, int threads,
                 gpu::Device* home)
    : id_(new_planner_id()),
      program_(std::move(program)),
      feedback_(std::move(feedback)),
      weight_bytes_(summarize(*program_).weight_bytes),
      evaluator_(std::move(backend), cache_bytes, weight_bytes_),
      signatures_(cache_bytes, weight_bytes_),
      executor_(*program_, evaluator_, threads, home, cache_bytes, weight_bytes_),
      is_cut_(!std::ranges::all_of(program_->inputs, suits_plan) ||
              !std::ranges::all_of(program_->outputs, suits_plan)) {}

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

Planner::Cache::Result Planner::look_up(const Arguments& arguments) {
  check_inputs(*program_, arguments.arrays);
  const auto make = [&]() -> std::shared_ptr<const Specialization> {
    try {
      if (!is_cut_) return plan(arguments, as_tensors(arguments.arrays, data));
    } catch (const NeedsRun&) {
      // States grow in place only within a single plan, so for them it is always worth a try.
      if (feedback_.empty()) is_cut_ = true;
    }
    return without_plan(arguments);
  };
  return signatures_.find_fitting(key_of_shapes(arguments), make, [&](const Specialization& found) {
    return found.guards.departure(arguments.arrays);
  });
}

void Planner::plan_ahead(const Arguments& arguments) {
  check_inputs(*program_, arguments.arrays);
  if (is_cut_) return;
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
  Tracer tracer(*program_);
  const std::vector<Tensor> inputs = filled_parts(tensors, arguments);
  const std::vector<Tensor> outputs = trace(tracer, inputs);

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
  result->guards = Guards(tracer.readings(), tensors);
  for (const Tensor& x : graph.outputs())
    result->outputs.push_back({x.dtype(), x.size(), x.shape()});
  result->plan = evaluator_.compile(graph);
  return result;
}

std::vector<Value> Planner::execute(const Arguments& arguments, Observer* observer) {
  return execute(as_values(filled_parts(as_tensors(arguments.arrays, data), arguments)), observer);
}

std::vector<Value> Planner::execute(const LazyValues& inputs, Observer* observer) {
  std::vector<Value> outputs =
      noting_conflicts(*program_, inputs, [&] { return executor_.run(inputs, observer); });
  LazyValues described;
  described.reserve(outputs.size());
  for (const Value& output : outputs) described.push_back(lazy(output));
  check_outputs(described);
  return outputs;
}

std::vector<Tensor> Planner::filled_parts(std::vector<Tensor> buffers,
                                          const Arguments& arguments) const {
  for (size_t i = 0; i < feedback_.size(); ++i) {
    Tensor& buffer = buffers[feedback_[i].input];
    if (buffer) buffer = filled_part(buffer, arguments.state_shapes[i]);
  }
  return buffers;
}

std::vector<Tensor> Planner::trace(Tracer& tracer, std::span<const Tensor> inputs) const {
  const LazyValues values = as_values(inputs);
  const LazyValues outputs =
      noting_conflicts(*program_, values, [&] { return tracer.run(program_->body, values); });
  check_outputs(outputs);
  std::vector<Tensor> tensors;
  tensors.reserve(outputs.size());
  for (const LazyValue& output : outputs) {
    const auto* x = std::get_if<Tensor>(&output);
    if (x == nullptr || x->dtype() == DType::string) throw NeedsRun();
    tensors.push_back(*x);
  }
  return tensors;
}

void Planner::check_outputs(const LazyValues& outputs) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& info = program_->outputs[i];
    if (info.declares_dtype && !is_of_type(outputs[i], info)) {
      fail(ErrorCode::invalid_model, "output {:?} is declared as {}, but the model computes {}",
           info.name, type_label(info), type_label(outputs[i]));
    }
  }
  for (const Feedback& link : feedback_)
    check_next_state(*program_, link, tensor_in(outputs[link.output]));
}

}  // namespace tercel
