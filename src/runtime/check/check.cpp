#include "tercel/check.h"

#include <algorithm>

#include "backends/host_arrays.h"
#include "core/boundary.h"
#include "core/fail.h"
#include "runtime/arguments.h"
#include "runtime/backend_table.h"
#include "runtime/check/oracle.h"
#include "runtime/check/suspect.h"
#include "runtime/made_up_inputs.h"
#include "runtime/planner.h"
#include "runtime/target.h"
#include "runtime/values.h"

namespace tercel {
namespace {

/// Compares each run of a plan with the reference on the same operands. The model goes on with the
/// plan's results, so a branch or a shape that rounding decides cannot set the two apart.
class Examiner {
 public:
  explicit Examiner(const Suspect& suspect) : suspect_(suspect) {}

  const CheckResult& result() const { return result_; }

  void examine(const Graph& graph, std::span<const Array> inputs, std::span<const Array> outputs) {
    if (result_.difference) return;
    ++result_.plan_runs;
    if (const std::optional<size_t> wrong = first_wrong_output(graph, inputs, outputs)) {
      result_.difference = find_cause(graph, *wrong, inputs, suspect_, origins_);
    }
  }

 private:
  std::optional<size_t> first_wrong_output(const Graph& graph, std::span<const Array> inputs,
                                           std::span<const Array> outputs) {
    const auto place_of = [&](size_t i) { return graph.index_of(graph.outputs()[i]); };
    Oracle oracle(graph, inputs, suspect_.allows_bf16);
    std::optional<size_t> first;
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!oracle.accepts(i, outputs[i])) {
        if (!first || place_of(i) < place_of(*first)) first = i;
      } else if (is_float(outputs[i].dtype())) {
        const double error = deviation_of(outputs[i], oracle.expected(i)).largest;
        result_.largest_error = std::max(result_.largest_error, error);
      }
    }
    return first;
  }

  const Suspect& suspect_;
  Origins origins_;
  CheckResult result_;
};

class ExaminedPlan final : public Plan {
 public:
  ExaminedPlan(Graph graph, std::shared_ptr<const Plan> plan, Examiner& examiner)
      : graph_(std::move(graph)), plan_(std::move(plan)), examiner_(examiner) {}

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override {
    if (run_on_host_copies(*this, inputs, outputs, kernel_seconds)) return;
    plan_->run(inputs, outputs, kernel_seconds);
    examiner_.examine(graph_, inputs, outputs);
  }

  PlanReport report() const override { return plan_->report(); }
  int64_t footprint() const override { return plan_->footprint(); }

 private:
  Graph graph_;
  std::shared_ptr<const Plan> plan_;
  Examiner& examiner_;
};

/// For one thread, unlike other backends.
class ExaminedBackend final : public Backend {
 public:
  ExaminedBackend(std::shared_ptr<const Backend> backend, Examiner& examiner)
      : backend_(std::move(backend)), examiner_(examiner) {}

  std::shared_ptr<const Plan> compile(const Graph& graph) const override {
    return std::make_shared<ExaminedPlan>(graph, backend_->compile(graph), examiner_);
  }

 private:
  std::shared_ptr<const Backend> backend_;
  Examiner& examiner_;
};

/// Takes the path that a session would: one plan if there is one, and otherwise segments.
void run_once(Planner& planner, std::span<const Value> inputs) {
  LazyValues values;
  std::vector<Array> arrays;
  for (const Value& input : inputs) {
    values.push_back(lazy(input));
    const auto* array = std::get_if<Array>(&input);
    arrays.push_back(array != nullptr ? *array : Array());
  }
  check_inputs(planner.program(), values);
  const bool takes_arrays =
      std::ranges::all_of(planner.program().inputs, &ValueInfo::is_plain_tensor);
  const auto whole = takes_arrays ? planner.specialize({arrays}) : nullptr;
  if (whole && whole->plan) {
    std::vector<Array> outputs;
    for (const Specialization::Form& form : whole->outputs) outputs.push_back(form.allocate());
    whole->run(arrays, outputs);
  } else {
    planner.execute(values);
  }
}

std::string describe_cause(const Difference& difference) {
  if (difference.rule.empty()) {
    return fmt::format("No rewrite is responsible. The kernel is {}.", difference.kernel);
  }
  if (difference.kernel.empty()) {
    return fmt::format("The rewrite rule {} is responsible.", difference.rule);
  }
  return fmt::format(
      "It comes with the rewrite rule {}, which is right, and so from the kernel {}.",
      difference.rule, difference.kernel);
}

}  // namespace

CheckResult check_backend(const Model& model, const NamedValues& inputs, const Suspect& suspect) {
  const std::shared_ptr<const Model::State>& loaded = model.state();
  Examiner examiner(suspect);
  Planner planner({loaded, &loaded->program},
                  std::make_shared<ExaminedBackend>(suspect.make({}), examiner));
  try {
    run_once(planner, arrange_inputs(*loaded, inputs, {}));
  } catch (const Error&) {
    if (!examiner.result().difference) throw;  // or else it follows from the wrong value
  }
  return examiner.result();
}

CheckResult check(const Model& model, const NamedValues& inputs, const SessionOptions& options) {
  return at_boundary([&] {
    require(options.state.empty(), "a check is of one run, so it takes the state as inputs");
    require(options.backend.empty() || is_built_in(options.backend),
            "a check looks into Tercel's own plans, so it takes no backend {:?}", options.backend);
    check_options(options);
    model.state()->expect_imported();
    const auto make = [&](const RewriteOptions& rewrites) {
      return choose_target(options, rewrites).backend;
    };
    return check_backend(model,
                         choose_inputs(model, inputs, options.shapes, options.batch).values(),
                         {make, choose_target(options).may_round});
  });
}

std::string describe(const CheckResult& result) {
  if (!result.difference) {
    if (result.plan_runs == 0) return "Nothing to compare: no part of this model is optimized.";
    return fmt::format(
        "The results match the reference in {} run{} of a plan.\n"
        "The largest relative error is {:.1e}, which rounding explains.",
        result.plan_runs, result.plan_runs == 1 ? "" : "s", result.largest_error);
  }
  const Difference& difference = *result.difference;
  return fmt::format(
      "The first node that differs is {:?} ({}).\n"
      "At {} it gives {:.8g}, and the reference {:.8g}.\n{}",
      difference.node, printable(difference.operation), difference.position, difference.actual,
      difference.expected, describe_cause(difference));
}

}  // namespace tercel
