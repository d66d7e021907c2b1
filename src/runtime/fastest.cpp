#include "runtime/fastest.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/stopwatch.h"
#include "runtime/arguments.h"
#include "runtime/backend_table.h"
#include "runtime/check/oracle.h"
#include "runtime/made_up_inputs.h"
#include "runtime/plan_runner.h"

namespace tercel {
namespace {

// The candidates take turns, so that a slow spell of the machine does not fall on one alone. A turn
// outlasts the time for which the last engine's threads go on spinning.
constexpr int rounds = 3;
constexpr double seconds_per_turn = 0.05;

/// The reference, as an oracle wants it for one trial.
class TrialBackend final : public Backend {
 public:
  TrialBackend(std::optional<int> trial, bool allows_bf16)
      : trial_(trial), allows_bf16_(allows_bf16) {}

  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    return make_reference_backend()->compile(graph_for_trial(graph, trial_, allows_bf16_));
  }

 private:
  std::optional<int> trial_;
  bool allows_bf16_;
};

/// The arrays in a run's results, in order.
std::vector<Array> arrays_in(const std::vector<Value>& values) {
  std::vector<Array> arrays;
  for (const Value& value : values) {
    if (const auto* array = std::get_if<Array>(&value)) arrays.push_back(*array);
    if (const auto* sequence = std::get_if<std::vector<Array>>(&value))
      arrays.insert(arrays.end(), sequence->begin(), sequence->end());
    if (const auto* map = std::get_if<Map>(&value))
      arrays.insert(arrays.end(), {map->keys, map->values});
  }
  return arrays;
}

/// Runs as callers will: by position where it can, since that is the path with a single plan.
class Trial {
 public:
  Trial(const Model& model, std::vector<Value> inputs)
      : values_(std::move(inputs)), arrays_(arrays_in(values_)), outputs_(model.outputs().size()) {
    const auto is_tensor = [](const ValueInfo& info) {
      return info.declares_dtype && info.is_plain_tensor();
    };
    has_only_tensors_ = std::ranges::all_of(model.inputs(), is_tensor) &&
                        std::ranges::all_of(model.outputs(), is_tensor);
  }

  std::vector<Array> results_of(Runner& runner) const {
    return arrays_in(runner.run_values(values_));
  }

  /// The least time of a run.
  double time_turn(Runner& runner) {
    double least = std::numeric_limits<double>::infinity();
    Stopwatch stopwatch;
    for (double spent = 0; spent < seconds_per_turn;) {
      run(runner);
      const double seconds = stopwatch.lap();
      least = std::min(least, seconds);
      spent += seconds;
    }
    return least;
  }

 private:
  void run(Runner& runner) {
    if (!has_only_tensors_) {
      runner.run_values(values_);
      return;
    }
    std::ranges::fill(outputs_, Array());
    runner.run(arrays_, outputs_, {});
  }

  std::vector<Value> values_;
  std::vector<Array> arrays_;
  std::vector<Array> outputs_;
  bool has_only_tensors_;
};

struct Candidate {
  std::unique_ptr<Runner> runner;
  double seconds = std::numeric_limits<double>::infinity();
};

bool agrees(Oracle& oracle, const std::vector<Array>& results) {
  if (results.size() != oracle.size()) return false;
  for (size_t i = 0; i < results.size(); ++i) {
    const Array& expected = oracle.expected(i);
    if (results[i].dtype() != expected.dtype() || results[i].shape() != expected.shape() ||
        !oracle.accepts(i, results[i]))
      return false;
  }
  return true;
}

}  // namespace

Selection keep_fastest(const Model& model, std::vector<std::unique_ptr<Runner>> runners,
                       const SessionOptions& options) {
  const Model::State& state = *model.state();
  if (!state.refusal.empty()) {
    fail(ErrorCode::unsupported, "there is no reference to check the fastest backend against: {}",
         state.refusal);
  }
  if (runners.size() == 1 && is_built_in(runners[0]->placement().backend))
    return {std::move(runners[0]), "it is the only one that can run the model"};

  Trial trial(
      model,
      arrange_inputs(state, choose_inputs(model, {}, options.shapes, options.batch).values(), {}));
  Oracle oracle([&](std::optional<int> number) {
    Target target{.backend = std::make_shared<TrialBackend>(number, options.precision != "native")};
    return trial.results_of(*make_plan_runner(model, std::move(target), {.state = options.state}));
  });

  std::vector<std::string> findings;
  std::vector<Candidate> candidates;
  for (std::unique_ptr<Runner>& runner : runners) {
    const std::string name = runner->placement().backend;
    try {
      if (agrees(oracle, trial.results_of(*runner))) {
        candidates.push_back({std::move(runner)});
      } else {
        findings.push_back(name + " disagrees with the reference");
      }
    } catch (const Error& error) {
      findings.push_back(fmt::format("{} fails to run: {}", name, error.what()));
    }
  }
  if (candidates.empty()) {
    fail(ErrorCode::unsupported, "no backend is right for model {:?} on {}: {}", model.name(),
         options.device, fmt::join(findings, "; "));
  }

  for (int round = 0; round < rounds; ++round) {
    for (Candidate& each : candidates)
      each.seconds = std::min(each.seconds, trial.time_turn(*each.runner));
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::seconds);
  std::string reason = "it is the fastest that agrees with the reference";
  for (const Candidate& each : candidates)
    reason +=
        fmt::format("; {} takes {:.4g} ms", each.runner->placement().backend, each.seconds * 1e3);
  for (const std::string& finding : findings) reason += "; " + finding;
  candidates[0].runner->reset_state();
  return {std::move(candidates[0].runner), reason};
}

}  // namespace tercel
