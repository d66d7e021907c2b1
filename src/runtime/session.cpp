#include "tercel/session.h"

#include <algorithm>
#include <functional>

#include "core/boundary.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "runtime/arguments.h"
#include "runtime/inspection.h"
#include "runtime/overlap.h"
#include "runtime/session_state.h"
#include "runtime/values.h"

namespace tercel {
namespace {

void check_output(const ValueInfo& info, const Array& given, DType dtype, const Shape& shape) {
  require(given.dtype() == dtype && given.shape() == shape,
          "the array for output {:?} is {}{}, but the model gives {}{}", info.name, given.dtype(),
          given.shape(), dtype, shape);
}

bool has_part_on_gpu(const Value& value) {
  if (const auto* array = std::get_if<Array>(&value)) return is_on_gpu(*array);
  const auto* arrays = std::get_if<std::vector<Array>>(&value);
  return arrays != nullptr && std::ranges::any_of(*arrays, is_on_gpu);
}

/// New outputs go to `destination`, apart from state, which stays where it is.
void run_as_segments(Engine& engine, const Arguments& arguments, std::span<Array> outputs,
                     gpu::Device* destination) {
  const std::span<const Feedback> feedback = engine.planner.feedback();
  std::vector<Value> results = engine.planner.execute(arguments);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ValueInfo& info = engine.loaded.program.outputs[i];
    auto* result = std::get_if<Array>(&results[i]);
    require(result != nullptr, "output {:?} is no tensor, so the model takes `run_values`",
            info.name);
    if (outputs[i].has_value()) {
      require(result->dtype() != DType::string, "output {:?} holds strings, so it takes no array",
              info.name);
      check_output(info, outputs[i], result->dtype(), result->shape());
      copy_elements(*result, outputs[i]);
    } else if (std::ranges::find(feedback, i, &Feedback::output) != feedback.end()) {
      outputs[i] = std::move(*result);
    } else {
      outputs[i] = moved_to(destination, std::move(*result));
    }
  }
}

void execute(Engine& engine, const Specialization& specialization, const Arguments& arguments,
             std::span<Array> outputs, gpu::Device* destination) {
  if (!specialization.plan) {
    run_as_segments(engine, arguments, outputs, destination);
    return;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Specialization::Form& form = specialization.outputs[i];
    if (outputs[i].has_value()) {
      check_output(engine.loaded.program.outputs[i], outputs[i], form.dtype, form.shape);
    } else {
      outputs[i] = form.allocate(destination);
    }
  }
  specialization.run(arguments.arrays, outputs);
}

void run_on(Session::State& session, std::span<const Array> inputs, std::span<Array> outputs) {
  Engine& engine = *session.engine;
  const size_t output_count = engine.loaded.program.outputs.size();
  require(outputs.size() == output_count, "there is room for {} outputs, but the model has {}",
          outputs.size(), output_count);
  require(!any_output_overlaps(inputs, outputs),
          "an output's array overlaps an input's or another output's");
  gpu::Device* gpu = engine.target.gpu;
  gpu::Device* destination =
      gpu != nullptr && std::ranges::any_of(inputs, is_on_gpu) ? gpu : nullptr;
  if (engine.planner.feedback().empty()) {
    execute(engine, *engine.planner.specialize({inputs}), {inputs}, outputs, destination);
    return;
  }
  CarriedState::Turn turn(session.carried);
  const Arguments arguments = turn.complete(inputs);
  const std::shared_ptr<const Specialization> specialization = turn.specialize();
  execute(engine, *specialization, arguments, turn.add_buffers(*specialization, outputs),
          destination);
  turn.commit(*specialization, outputs);
}

std::vector<Value> run_on(Session::State& session, std::span<const Value> inputs) {
  Planner& planner = session.engine->planner;
  if (planner.feedback().empty()) {
    LazyValues values;
    values.reserve(inputs.size());
    for (const Value& input : inputs) values.push_back(lazy(input));
    check_inputs(planner.program(), values);
    std::vector<Value> outputs = planner.execute(values);
    const bool stays = std::ranges::any_of(inputs, has_part_on_gpu);
    for (Value& output : outputs) move_value(output, stays ? session.engine->target.gpu : nullptr);
    return outputs;
  }
  std::vector<Array> arrays;
  for (const Value& input : inputs) {
    const auto* array = std::get_if<Array>(&input);
    require(array != nullptr || input.index() == 0, "a session with state takes only tensors");
    arrays.push_back(array != nullptr ? *array : Array());
  }
  std::vector<Array> outputs(planner.program().outputs.size());
  run_on(session, arrays, outputs);
  std::vector<Value> values;
  values.reserve(outputs.size());
  for (Array& output : outputs) values.push_back(output.has_value() ? std::move(output) : Value());
  return values;
}

/// Calls `run`, and counts its time if the session records that.
template <class Run>
void record(Session::State& session, const Run& run) {
  std::optional<Stopwatch> stopwatch;
  if (session.record_times) stopwatch.emplace();
  at_boundary(run);
  if (!stopwatch) return;
  session.recorded_seconds += stopwatch->lap();
  ++session.recorded_runs;
}

/// Calls `look` with the arguments that a run on these inputs would have.
template <class Look>
auto with_arguments(Session::State& session, std::span<const Array> inputs, const Look& look) {
  return at_boundary([&] {
    Planner& planner = session.engine->planner;
    if (planner.feedback().empty()) return look(planner, Arguments{inputs});
    CarriedState::Turn turn(session.carried);
    return look(planner, turn.complete(inputs));
  });
}

}  // namespace

std::shared_ptr<Session::State> start_session(const std::shared_ptr<const Model::State>& model,
                                              const SessionOptions& options) {
  auto session = std::make_shared<Session::State>(std::make_shared<Engine>(model, options),
                                                  options.record_times);
  if (options.batch || !options.shapes.empty()) {
    with_arguments(*session,
                   inputs_to_plan_for(*model, options, session->engine->planner.feedback()),
                   std::mem_fn(&Planner::plan_ahead));
  }
  return session;
}

const Model& Session::model() const { return state_->engine->model; }

Session Session::clone() const {
  return at_boundary([&] {
    auto copy = std::make_shared<State>(state_->engine, state_->record_times);
    CarriedState::Turn(state_->carried).copy_to(copy->carried);
    return Session(std::move(copy));
  });
}

NamedArrays Session::state() const {
  return at_boundary([&] { return CarriedState::Turn(state_->carried).values(); });
}

void Session::reset_state() const { CarriedState::Turn(state_->carried).reset(); }

std::vector<Array> Session::arrange(const NamedArrays& inputs) const {
  const Engine& engine = *state_->engine;
  return at_boundary(
      [&] { return arrange_inputs(engine.loaded, inputs, engine.planner.feedback()); });
}

void Session::run(std::span<const Array> inputs, std::span<Array> outputs) const {
  record(*state_, [&] { run_on(*state_, inputs, outputs); });
}

NamedArrays Session::run(const NamedArrays& inputs) const {
  const std::vector<ValueInfo>& declared = model().outputs();
  std::vector<Array> outputs(declared.size());
  run(arrange(inputs), outputs);
  NamedArrays named;
  named.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].has_value()) named.emplace_back(declared[i].name, std::move(outputs[i]));
  }
  return named;
}

std::vector<Value> Session::run_values(std::span<const Value> inputs) const {
  std::vector<Value> outputs;
  record(*state_, [&] { outputs = run_on(*state_, inputs); });
  return outputs;
}

NamedValues Session::run_values(const NamedValues& inputs) const {
  const Engine& engine = *state_->engine;
  const std::span<const Feedback> feedback = engine.planner.feedback();
  std::vector<Value> outputs =
      run_values(at_boundary([&] { return arrange_inputs(engine.loaded, inputs, feedback); }));
  NamedValues named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::find(feedback, i, &Feedback::output) != feedback.end()) continue;
    named.emplace_back(model().outputs()[i].name, std::move(outputs[i]));
  }
  return named;
}

SessionStats Session::stats() const {
  Engine& engine = *state_->engine;
  return {.device = engine.target.device,
          .backend = engine.target.backend_name,
          .threads = engine.target.threads,
          .plans_made = engine.planner.evaluator().plans_made(),
          .iterations = state_->recorded_runs,
          .total_time = state_->recorded_seconds};
}

PlanReport Session::report(const NamedArrays& inputs) const {
  return with_arguments(*state_, arrange(inputs), [](Planner& planner, const Arguments& arguments) {
    return report_plan(planner, arguments);
  });
}

std::vector<double> Session::profile(const NamedArrays& inputs) const {
  std::vector<double> seconds;
  with_arguments(*state_, arrange(inputs), [&](Planner& planner, const Arguments& arguments) {
    report_plan(planner, arguments, &seconds);
  });
  return seconds;
}

std::string Session::to_dot(const NamedArrays& inputs) const {
  return with_arguments(*state_, arrange(inputs), [](Planner& planner, const Arguments& arguments) {
    return tercel::to_dot(report_plan(planner, arguments), planner.program(), arguments.arrays);
  });
}

}  // namespace tercel
