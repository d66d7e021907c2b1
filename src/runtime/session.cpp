#include "tercel/session.h"

#include <algorithm>

#include "core/boundary.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "runtime/arguments.h"
#include "runtime/inspection.h"
#include "runtime/overlap.h"
#include "runtime/session_state.h"

namespace tercel {
namespace {

void check_output(const ValueInfo& info, const Array& given, DType dtype, const Shape& shape) {
  require(given.dtype() == dtype && given.shape() == shape,
          "the array for output {:?} is {}{}, but the model gives {}{}", info.name, given.dtype(),
          given.shape(), dtype, shape);
}

void interpret(Engine& engine, std::span<const Array> inputs, std::span<Array> outputs) {
  std::vector<Array> results = engine.planner.interpret(
      inputs, [&](auto tensors) { return engine.planner.evaluator().evaluate(tensors); });
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].has_value()) {
      const ValueInfo& info = engine.loaded.program.outputs[i];
      check_output(info, outputs[i], results[i].dtype(), results[i].shape());
      std::ranges::copy(results[i].bytes(), outputs[i].data());
    } else {
      outputs[i] = std::move(results[i]);
    }
  }
}

void run_on(Engine& engine, std::span<const Array> inputs, std::span<Array> outputs) {
  const std::vector<ValueInfo>& declared = engine.loaded.program.outputs;
  require(outputs.size() == declared.size(), "there is room for {} outputs, but the model has {}",
          outputs.size(), declared.size());
  const std::shared_ptr<const Specialization> specialization = engine.planner.specialize(inputs);
  require(!any_output_overlaps(inputs, outputs),
          "an output's array overlaps an input's or another output's");
  if (!specialization->plan) {
    interpret(engine, inputs, outputs);
    return;
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Specialization::Form& form = specialization->outputs[i];
    if (outputs[i].has_value()) {
      check_output(declared[i], outputs[i], form.dtype, form.shape);
    } else {
      outputs[i] = form.allocate();
    }
  }
  specialization->run(inputs, outputs);
}

}  // namespace

std::shared_ptr<Session::State> start_session(const std::shared_ptr<const Model::State>& model,
                                              const SessionOptions& options) {
  auto engine = std::make_shared<Engine>(model, choose_target(options));
  if (options.batch || !options.shapes.empty()) {
    engine->planner.plan_ahead(inputs_to_plan_for(*model, options));
  }
  return std::make_shared<Session::State>(std::move(engine), options.record_times);
}

const Model& Session::model() const { return state_->engine->model; }

Session Session::clone() const {
  return Session(std::make_shared<State>(state_->engine, state_->record_times));
}

std::vector<Array> Session::arrange(const NamedArrays& inputs) const {
  return at_boundary([&] { return arrange_inputs(state_->engine->loaded, inputs); });
}

void Session::run(std::span<const Array> inputs, std::span<Array> outputs) const {
  State& state = *state_;
  std::optional<Stopwatch> stopwatch;
  if (state.record_times) stopwatch.emplace();
  at_boundary([&] { run_on(*state.engine, inputs, outputs); });
  if (!stopwatch) return;
  state.recorded_seconds += stopwatch->lap();
  ++state.recorded_runs;
}

NamedArrays Session::run(const NamedArrays& inputs) const {
  const std::vector<ValueInfo>& declared = model().outputs();
  std::vector<Array> outputs(declared.size());
  run(arrange(inputs), outputs);
  NamedArrays named;
  named.reserve(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    named.emplace_back(declared[i].name, std::move(outputs[i]));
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
  return at_boundary([&] { return report_plan(state_->engine->planner, arrange(inputs)); });
}

std::vector<double> Session::profile(const NamedArrays& inputs) const {
  std::vector<double> seconds;
  at_boundary([&] { report_plan(state_->engine->planner, arrange(inputs), &seconds); });
  return seconds;
}

std::string Session::to_dot(const NamedArrays& inputs) const {
  return tercel::to_dot(report(inputs), state_->engine->loaded.program, arrange(inputs));
}

}  // namespace tercel
