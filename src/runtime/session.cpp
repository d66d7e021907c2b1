#include "tercel/session.h"

#include "core/boundary.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "runtime/arguments.h"
#include "runtime/inspection.h"
#include "runtime/overlap.h"
#include "runtime/selection.h"
#include "runtime/session_state.h"
#include "tercel/cancel.h"
#include "tercel/resume.h"

namespace tercel {
namespace {

/// Calls `run`, and counts its time if the session records that.
template <class Run>
void record(Session::State& session, const Run& run) {
  CancelScope::check();
  std::optional<Stopwatch> stopwatch;
  if (session.setup->options.record_times) stopwatch.emplace();
  at_boundary(run);
  if (stopwatch) session.recorder.add(stopwatch->lap());
}

void inspect(Session::State& session, std::span<const Array> inputs, const Runner::Look& look) {
  at_boundary([&] { session.runner->inspect(inputs, look); });
}

}  // namespace

void Session::State::run(std::span<const Array> inputs, std::span<Array> outputs,
                         std::span<const Array> spares) {
  record(*this, [&] {
    const size_t count = setup->model.outputs().size();
    require(outputs.size() == count, "there is room for {} outputs, but the model has {}",
            outputs.size(), count);
    // A spare is an earlier result, which the caller may have bound again since.
    if (spares.empty() || any_output_overlaps(inputs, spares)) {
      spares = {};
      require(!any_output_overlaps(inputs, outputs),
              "an output's array overlaps an input's or another output's");
    }
    runner->run(inputs, outputs, spares);
  });
}

Session make_session(const Model& model, SessionOptions options, Selection selection) {
  using Setup = Session::State::Setup;
  options.on_warning = nullptr;
  return Session(std::make_shared<Session::State>(
      std::make_shared<const Setup>(Setup{model, std::move(options), printable(selection.reason)}),
      std::move(selection.runner)));
}

Session Model::prepare(const SessionOptions& options) const { return resume(*this, options, {}); }

Session resume(const Model& model, const SessionOptions& options, const NamedArrays& state) {
  return at_boundary([&] {
    Selection selection = select_backend(model, options);
    for (const auto& [name, array] : state) {
      require(feeds_input(selection.runner->feedback(), input_position(*model.state(), name)),
              "input {:?} is not state", name);
      require(array.has_value(), "the state of input {:?} holds no value", name);
    }
    selection.runner->set_state(state);
    return make_session(model, options, std::move(selection));
  });
}

const Model& Session::model() const { return state_->setup->model; }
const SessionOptions& Session::options() const { return state_->setup->options; }

Session Session::clone() const {
  return at_boundary(
      [&] { return Session(std::make_shared<State>(state_->setup, state_->runner->clone())); });
}

NamedArrays Session::state() const {
  return at_boundary([&] { return state_->runner->state(); });
}

void Session::reset_state() const { state_->runner->reset_state(); }

std::vector<Array> Session::arrange(const NamedArrays& inputs) const {
  return at_boundary(
      [&] { return arrange_inputs(*model().state(), inputs, state_->runner->feedback()); });
}

void Session::run(std::span<const Array> inputs, std::span<Array> outputs) const {
  state_->run(inputs, outputs, {});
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
  record(*state_, [&] { outputs = state_->runner->run_values(inputs); });
  return outputs;
}

NamedValues Session::run_values(const NamedValues& inputs) const {
  const std::span<const Feedback> feedback = state_->runner->feedback();
  std::vector<Value> outputs =
      run_values(at_boundary([&] { return arrange_inputs(*model().state(), inputs, feedback); }));
  NamedValues named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_fed_by_output(feedback, i))
      named.emplace_back(model().outputs()[i].name, std::move(outputs[i]));
  }
  return named;
}

SessionStats Session::stats() const {
  const Placement& placement = state_->runner->placement();
  return {state_->recorder.times(),      placement.device,  placement.backend,
          state_->setup->backend_reason, placement.threads, state_->runner->plans_made()};
}

PlanReport Session::report(const NamedArrays& inputs) const {
  PlanReport report;
  inspect(*state_, arrange(inputs), [&](Planner& planner, const Arguments& arguments) {
    report = report_plan(planner, arguments);
  });
  return report;
}

std::vector<double> Session::profile(const NamedArrays& inputs) const {
  std::vector<double> seconds;
  inspect(*state_, arrange(inputs), [&](Planner& planner, const Arguments& arguments) {
    report_plan(planner, arguments, &seconds);
  });
  return seconds;
}

std::string Session::to_dot(const NamedArrays& inputs) const {
  std::string dot;
  inspect(*state_, arrange(inputs), [&](Planner& planner, const Arguments& arguments) {
    dot = tercel::to_dot(report_plan(planner, arguments), planner.program(), arguments.arrays);
  });
  return dot;
}

}  // namespace tercel
