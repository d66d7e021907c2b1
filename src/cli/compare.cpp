// `tercel bench --compare`.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "cli/text.h"
#include "cli/timing.h"
#include "core/stopwatch.h"
#include "runtime/backend_table.h"
#include "runtime/check/oracle.h"
#include "runtime/trial_runs.h"

namespace tercel::cli {
namespace {

using Results = std::vector<Array>;

double largest_error(const Results& actual, const Results& expected) {
  if (actual.size() != expected.size()) return 1;
  double largest = 0;
  for (size_t i = 0; i < actual.size(); ++i)
    largest = std::max(largest, deviation_of(actual[i], expected[i]).largest);
  return largest;
}

/// The reference runs only once, since it can take a thousand times as long as the others.
Contender run_reference(const Model& model, const Inputs& inputs, Results& results) {
  Contender contender{.backend = "reference", .device = "cpu"};
  try {
    Stopwatch stopwatch;
    const Session session = model.prepare(
        {.backend = contender.backend, .check_backend = false, .on_warning = [](auto) {}});
    contender.prepare_seconds = stopwatch.lap();
    results = arrays_in(session.run_values(inputs.values()));
    contender.timing.first_run_seconds = stopwatch.lap();
    Samples once(1);
    once.add(contender.timing.first_run_seconds);
    contender.timing.latency = once.distribution();
  } catch (const Error& error) {
    contender.failure = inputs.explain(error);
  }
  return contender;
}

Contender run_backend(const std::string& backend, const Model& model, const Inputs& inputs,
                      const BenchFlags& flags, const Results* expected) {
  Contender contender{.backend = backend};
  SessionOptions options = flags.session;
  options.backend = backend;
  try {
    Stopwatch stopwatch;
    const Session session = model.prepare(options);
    contender.prepare_seconds = stopwatch.lap();
    contender.device = session.stats().device;
    contender.timing = time_runs(session, inputs, flags);
    session.reset_state();
    if (expected != nullptr)
      contender.error = largest_error(arrays_in(session.run_values(inputs.values())), *expected);
  } catch (const Error& error) {
    contender.failure = error.what();
  }
  return contender;
}

/// One backend at a time, so that no other's threads or memory get in its way.
Comparison compare(const BenchFlags& flags) {
  const Model model = load(flags.model, flags.loading);
  Comparison comparison{flags.model, choose_inputs(model, flags.inputs)};
  Results expected;
  const Contender reference = run_reference(model, comparison.inputs, expected);
  for (const std::string& backend : default_candidates()) {
    comparison.contenders.push_back(run_backend(backend, model, comparison.inputs, flags,
                                                reference.failure.empty() ? &expected : nullptr));
  }
  const auto has_run = [](const Contender& each) { return each.failure.empty(); };
  if (std::ranges::none_of(comparison.contenders, has_run))
    throw Error(ErrorCode::unsupported, "no backend ran: " + comparison.contenders.front().failure);
  comparison.contenders.push_back(reference);
  return comparison;
}

void print_tables(const Comparison& comparison) {
  Table setup("<<");
  setup.add({"Model", comparison.path});
  comparison.inputs.describe_in(setup);
  setup.print();

  double best = std::numeric_limits<double>::infinity();
  for (const Contender& each : comparison.contenders) {
    if (each.failure.empty()) best = std::min(best, each.timing.latency.p50);
  }
  Table times("<<>>>>>>>");
  times.add({"backend", "on", "prepare", "first run", "runs", "p50", "p99", "to best", "error"});
  Table failures("<<");
  bool has_failures = false;
  for (const Contender& each : comparison.contenders) {
    if (!each.failure.empty()) {
      failures.add({each.backend, each.failure});
      has_failures = true;
      continue;
    }
    const Distribution& latency = each.timing.latency;
    times.add({each.backend, each.device, time_text(each.prepare_seconds),
               time_text(each.timing.first_run_seconds), std::to_string(latency.count),
               time_text(latency.p50), time_text(latency.p99),
               fmt::format("{:.2f}x", latency.p50 / best),
               each.error ? fmt::format("{:.1e}", *each.error) : "-"});
  }
  times.print_under("Latency, and the largest relative error against the reference");
  if (has_failures) failures.print_under("Did not run");
}

}  // namespace

void compare_backends(const BenchFlags& flags) {
  const Comparison comparison = compare(flags);
  flags.json ? print_json(comparison) : print_tables(comparison);
}

}  // namespace tercel::cli
