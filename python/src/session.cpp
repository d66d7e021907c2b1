#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "bound_arrays.h"
#include "cancel.h"
#include "forks.h"
#include "gil.h"
#include "runner.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* run_doc = R"(Runs the model, and gives its outputs by name, in its order.

`inputs` maps names to NumPy arrays or scalars of exactly the types that the model declares. The
caller owns the results. `out` maps some of the outputs' names to arrays that receive them in place
of new ones, and `only` names the outputs to give. Other Python threads run meanwhile, and may use
this session too.

It raises `Cancelled` once `timeout` seconds have passed, or when another thread uses the
`CancelToken` in `cancel`. Ctrl-C ends a model's loop.

If any input is a tensor on a GPU, the results are tensors on the session's GPU. A tensor on a GPU in
`out` is pointed at the result, which takes its memory unless something else still uses that.

Strings are arrays of objects, a sequence is a list, a map is a dict, and an optional value that is
absent is None.

With `prepare(state=...)`, a state input that is left out continues from the last run, and the state
outputs are not among the results.)";

constexpr const char* stats_doc =
    R"(The device, the backend and why it was chosen, the threads, and the count of plans.

With `prepare(record_times=True)`, also the times of the runs so far, in seconds. `warmup_iter` is the
first fifth of the `iterations`. They took `warmup_time` and the others `remain_time`, and `avg_time`
and the percentiles are of those others. `too_few_runs` is true below 10.)";

nb::dict run(const Runner& runner, nb::handle inputs, nb::handle out, nb::handle only,
             nb::handle timeout, nb::handle cancel) {
  const CancelScope scope(as_cancel_options(timeout, cancel));
  return runner.run(inputs, out, only);
}

nb::dict stats_of(const Runner& runner) {
  const SessionStats stats = runner.session().stats();
  return record("device"_a = stats.device, "backend"_a = stats.backend,
                "backend_reason"_a = stats.backend_reason, "threads"_a = stats.threads,
                "plans_made"_a = stats.plans_made, "iterations"_a = stats.iterations,
                "warmup_iter"_a = stats.warmup_iter, "total_time"_a = stats.total_time,
                "warmup_time"_a = stats.warmup_time, "remain_time"_a = stats.remain_time,
                "avg_time"_a = stats.avg_time, "p50_time"_a = stats.p50_time,
                "p90_time"_a = stats.p90_time, "p99_time"_a = stats.p99_time,
                "too_few_runs"_a = stats.too_few_runs());
}

void print_stats(const Runner& runner) { nb::print(to_python(describe(runner.session().stats()))); }

/// Calls one of the session's methods that take inputs by name.
template <auto Method>
auto with_inputs(const Runner& runner, nb::handle inputs) {
  Loans loans;
  const NamedArrays arrays = runner.named_arrays(inputs, loans);
  const CancelScope scope(as_cancel_options());
  return in_session([&] { return (runner.session().*Method)(arrays); });
}

nb::dict report_of(const Runner& runner, nb::handle inputs) {
  const PlanReport report = with_inputs<&Session::report>(runner, inputs);
  nb::list kernels;
  for (const KernelReport& kernel : report.kernels) {
    kernels.append(record("name"_a = kernel.name, "device"_a = kernel.device,
                          "detail"_a = to_python(kernel.detail), "flops"_a = kernel.flops,
                          "bytes"_a = kernel.bytes, "reads_kernels"_a = kernel.reads_kernels,
                          "reads_inputs"_a = kernel.reads_inputs,
                          "writes_outputs"_a = kernel.writes_outputs));
  }
  nb::list buffers;
  for (const BufferReport& buffer : report.buffers) {
    buffers.append(record("offset"_a = buffer.offset, "bytes"_a = buffer.bytes,
                          "first_kernel"_a = buffer.first_kernel,
                          "last_kernel"_a = buffer.last_kernel));
  }
  return record("kernels"_a = kernels, "buffers"_a = buffers, "arena_bytes"_a = report.arena_bytes,
                "constant_bytes"_a = report.constant_bytes);
}

nb::str dot_of(const Runner& runner, nb::handle inputs) {
  return to_python(with_inputs<&Session::to_dot>(runner, inputs));
}

Runner clone_of(const Runner& runner) {
  return Runner(without_gil([&] { return runner.session().clone(); }));
}

nb::dict state_of(const Runner& runner) {
  nb::dict state;
  for (auto& [name, array] : without_gil([&] { return runner.session().state(); })) {
    state[to_python(name)] = to_python(std::move(array));
  }
  return state;
}

void reset_state_of(const Runner& runner) {
  without_gil([&] { runner.session().reset_state(); });
}

std::string repr_of(const Runner& runner) {
  const SessionStats stats = runner.session().stats();
  return fmt::format("<tercel.Session device={} backend={} threads={}>", stats.device,
                     stats.backend, stats.threads);
}

}  // namespace

nb::object to_python(Session session) { return nb::cast(Runner(std::move(session))); }

void bind_session(nb::module_& module) {
  define_binding(module);
  nb::class_<Runner>(module, "Session", nb::is_final(), nb::is_weak_referenceable(),
                     "A model made ready for a device, by `Model.prepare`.")
      .def_prop_ro(
          "model", [](const Runner& runner) { return runner.session().model(); },
          "The model that it runs.")
      .def("run", run, "inputs"_a.none(), nb::kw_only(), "out"_a = nb::none(),
           "only"_a = nb::none(), "timeout"_a = nb::none(), "cancel"_a = nb::none(), run_doc)
      .def("clone", clone_of,
           "Another session on the same weights and plans, with its own statistics and a copy of "
           "the state.")
      .def("state", state_of, "A copy of the state, under the names of the inputs that it feeds.")
      .def("reset_state", reset_state_of, "Drops the state, so that the next run is as the first.")
      .def("bind", bind_arrays, "inputs"_a = nb::none(),
           "A `Binding`, whose inputs and outputs keep their memory from run to run.")
      .def("stats", stats_of, stats_doc)
      .def("print_stats", print_stats, "Prints `stats` as a short report.")
      .def("report", report_of, "inputs"_a.none(),
           "The kernels and the memory plan for inputs like these.")
      .def("profile", with_inputs<&Session::profile>, "inputs"_a.none(),
           "Runs once, and gives the seconds that each kernel of `report` took.")
      .def("to_dot", dot_of, "inputs"_a.none(),
           "The optimized graph for inputs like these, in Graphviz's DOT language.")
      .def("__repr__", repr_of);
}

}  // namespace tercel::python
