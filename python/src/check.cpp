#include "tercel/check.h"

#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "cancel.h"
#include "forks.h"
#include "options.h"
#include "runner.h"
#include "tercel/analysis.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* check_doc =
    R"(Compares a model's optimized results with the reference evaluator's.

Inputs that are left out are made up, in the shapes that `batch` and `shapes` give or else in small
ones. The other options are as for `Model.prepare`.)";

constexpr const char* difference_doc = R"(None, or a dict that says where the results first differ.

`node` and `operator` are those in the model, and the element at `position` is `actual` in place of
`expected`. `rule` is the rewrite rule that brings the difference in, or None. `kernel` computes
the result, and is None if the rule itself is wrong.)";

CheckResult check_model(nb::handle given, nb::handle inputs, nb::handle device, nb::handle threads,
                        nb::handle precision, nb::handle batch, nb::handle shapes,
                        nb::handle disabled_rules) {
  if (!nb::isinstance<Model>(given)) refuse_type(given, "model", "a tercel.Model");
  const auto model = nb::cast<Model>(given);
  const SessionOptions options =
      as_options(device, threads, precision, batch, shapes, disabled_rules);
  Loans loans;
  const NamedValues values =
      inputs.is_none() ? NamedValues() : Runner(model.prepare()).named_values(inputs, loans);
  const CancelScope scope(as_cancel_options());
  return in_session([&] { return check(model, values, options); });
}

nb::object obstacle_for(const Model& model, const std::vector<std::vector<int64_t>>& extents) {
  std::vector<Shape> shapes;
  shapes.reserve(extents.size());
  for (const std::vector<int64_t>& each : extents) shapes.emplace_back(each.begin(), each.end());
  const auto obstacle = in_session([&] { return obstacle_to_batching(model, shapes); });
  return obstacle ? nb::object(to_python(*obstacle)) : nb::none();
}

nb::object difference_of(const CheckResult& result) {
  if (!result.difference) return nb::none();
  const Difference& difference = *result.difference;
  const auto or_none = [](const std::string& text) {
    return text.empty() ? nb::none() : nb::object(to_python(text));
  };
  nb::list position;
  for (const int64_t coordinate : difference.position) position.append(coordinate);
  return record("node"_a = to_python(difference.node),
                "operator"_a = to_python(difference.operation), "position"_a = nb::tuple(position),
                "expected"_a = difference.expected, "actual"_a = difference.actual,
                "rule"_a = or_none(difference.rule), "kernel"_a = or_none(difference.kernel));
}

}  // namespace

void bind_check(nb::module_& module) {
  module.def("_obstacle_to_batching", obstacle_for, "model"_a, "shapes"_a);
  nb::class_<CheckResult>(
      module, "CheckResult", nb::is_final(),
      "What `check` found. It is true if the results match, and prints as prose.")
      .def_ro("plan_runs", &CheckResult::plan_runs, "How often a plan ran and was compared.")
      .def_ro("largest_error", &CheckResult::largest_error,
              "The largest relative error among the floats that passed.")
      .def_prop_ro("difference", difference_of, difference_doc)
      .def("__bool__", [](const CheckResult& result) { return !result.difference; })
      .def("__repr__", [](const CheckResult& result) { return to_python(describe(result)); });

  module.def("check", check_model, "model"_a.none(), "inputs"_a = nb::none(), nb::kw_only(),
             "device"_a.none() = "cpu", "threads"_a = nb::none(), "precision"_a.none() = "native",
             "batch"_a = nb::none(), "shapes"_a = nb::none(),
             "disabled_rules"_a.none() = nb::tuple(), check_doc);
}

}  // namespace tercel::python
