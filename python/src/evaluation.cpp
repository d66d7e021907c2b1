// When and how tensors are computed.

#include <nanobind/stl/string.h>

#include "bindings.h"
#include "define.h"
#include "gil.h"
#include "tercel/evaluate.h"
#include "tercel/modes.h"
#include "tree.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* compute_doc = R"(Computes tensors, or containers of them, now and in one plan.

Each keeps its elements from then on, and drops its history unless that was recorded.)";

std::vector<Tensor> tensors_in(Any value) {
  Tree tree(value);
  tree.expect_only_tensors("the arguments");
  return std::move(tree.tensors);
}

void compute_all(const nb::args& values) {
  without_gil([tensors = tensors_in(values)] { compute(tensors); });
}

nb::dict report(const nb::args& values) {
  const GraphReport report =
      without_gil([tensors = tensors_in(values)] { return report_graph(tensors); });
  nb::list kernels;
  nb::list devices;
  for (const auto& kernel : report.plan.kernels) {
    kernels.append(to_python(kernel.name));
    devices.append(to_python(kernel.device));
  }
  return python::record(
      "kernels"_a = kernels, "devices"_a = devices, "arena_bytes"_a = report.plan.arena_bytes,
      "kernels_saved"_a = report.kernels_saved, "bytes_saved"_a = report.bytes_saved);
}

nb::str to_dot(Any values) {
  std::vector<std::string> names;
  if (nb::isinstance<nb::dict>(values)) {
    for (const auto [name, value] : nb::borrow<nb::dict>(values)) {
      names.resize(names.size() + tensors_in(value).size(), nb::str(name).c_str());
    }
  }
  return to_python(plot_graph(tensors_in(values), names));
}

nb::dict current_modes() {
  const Modes now = modes();
  return python::record("eager"_a = now.eager, "cached"_a = now.cached, "fuse"_a = now.fuse,
                        "share_buffers"_a = now.share_buffers, "record"_a = now.record,
                        "fork"_a = now.fork);
}

void replace_modes(const nb::dict& switches) {
  const auto is_on = [&](const char* name) { return as_bool(switches[name], name); };
  set_modes({.eager = is_on("eager"),
             .cached = is_on("cached"),
             .fuse = is_on("fuse"),
             .share_buffers = is_on("share_buffers"),
             .record = is_on("record"),
             .fork = is_on("fork")});
}

nb::dict stats() {
  const TensorStats totals = tensor_stats();
  return python::record("plans_run"_a = totals.plans_run, "plans_made"_a = totals.plans_made,
                        "buffers_allocated"_a = totals.buffers_allocated);
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  module.def("compute", compute_all, compute_doc);
  module.def("report_graph", report,
             "What computing these tensors would take under this thread's modes. It only plans.");
  module.def("tensor_stats", stats, "Totals of this thread's work on tensors.");
  module.def("current_modes", current_modes, "This thread's modes, as the arguments of `modes`.");
  module.def("_set_modes", replace_modes);
  module.def("_to_dot", to_dot);
}

}  // namespace tercel::python
