#include "runtime/fastest.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/stopwatch.h"
#include "runtime/backend_table.h"
#include "runtime/check/oracle.h"
#include "runtime/made_up_inputs.h"
#include "runtime/plan_runner.h"
#include "runtime/session_state.h"
#include "runtime/trial_runs.h"

namespace tercel {
namespace {

// The candidates take turns, so that a slow spell of the machine does not fall on one alone.
constexpr int rounds = 3;
constexpr double seconds_per_turn = 0.05;
constexpr double never = std::numeric_limits<double>::infinity();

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

Oracle oracle_for(const Model& model, const NamedValues& inputs, const SessionOptions& options) {
  return Oracle([&](std::optional<int> trial) {
    Target target{.backend = std::make_shared<TrialBackend>(trial, options.precision != "native")};
    auto runner = make_plan_runner(model, std::move(target), {.state = options.state});
    return arrays_in(make_session(model, {}, {std::move(runner)}).run_values(inputs));
  });
}

bool agrees(Oracle& oracle, const std::vector<Array>& results) {
  if (results.size() != oracle.size()) return false;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!oracle.accepts(i, results[i])) return false;
  }
  return true;
}

struct Candidate {
  std::unique_ptr<Runner> runner;
  std::function<void()> run;
  double least_seconds = never;

  void take_turn() {
    Stopwatch stopwatch;
    for (double spent = 0; spent < seconds_per_turn;) {
      run();
      const double seconds = stopwatch.lap();
      least_seconds = std::min(least_seconds, seconds);
      spent += seconds;
    }
  }
};

}  // namespace

Selection keep_fastest(const Model& model, std::vector<std::unique_ptr<Runner>> runners,
                       const SessionOptions& options) {
  if (const std::string& refusal = model.state()->refusal; !refusal.empty()) {
    fail(ErrorCode::unsupported, "there is no reference to check the fastest backend against: {}",
         refusal);
  }
  if (runners.size() == 1 && is_built_in(runners[0]->placement().backend))
    return {std::move(runners[0]), "it is the only one that can run the model"};

  const NamedValues inputs = choose_inputs(model, {}, options.shapes, options.batch).values();
  Oracle oracle = oracle_for(model, inputs, options);
  std::vector<std::string> findings;
  std::vector<Candidate> candidates;
  for (std::unique_ptr<Runner>& runner : runners) {
    const std::string name = runner->placement().backend;
    // A clone, so that the trials leave no state behind.
    const Session session = make_session(model, {}, {runner->clone()});
    try {
      if (agrees(oracle, arrays_in(session.run_values(inputs)))) {
        candidates.push_back({std::move(runner), repeatable_run(session, inputs)});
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

  for (int round = 0; round < rounds; ++round)
    std::ranges::for_each(candidates, &Candidate::take_turn);
  std::ranges::stable_sort(candidates, {}, &Candidate::least_seconds);
  std::string reason = "it is the fastest that agrees with the reference";
  for (const Candidate& each : candidates) {
    reason += fmt::format("; {} takes {:.4g} ms", each.runner->placement().backend,
                          each.least_seconds * 1e3);
  }
  for (const std::string& finding : findings) reason += "; " + finding;
  return {std::move(candidates[0].runner), reason};
}

}  // namespace tercel
