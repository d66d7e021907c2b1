#include "cancel.h"

#include <unistd.h>

#include "gil.h"

namespace tercel::python {
namespace {

void handle_signals() {
  // Python runs handlers only in its main thread, so no other need wait for the lock.
  if (gettid() != getpid()) return;
  const HeldGil gil;
  if (PyErr_CheckSignals() < 0) throw nb::python_error();
}

std::chrono::steady_clock::time_point deadline_after(nb::handle timeout) {
  double seconds = 0;
  if (!nb::try_cast(timeout, seconds)) refuse_type(timeout, "timeout", "a number of seconds");
  return std::chrono::steady_clock::now() + timeout_of(seconds);
}

}  // namespace

CancelOptions as_cancel_options(nb::handle timeout, nb::handle cancel) {
  CancelOptions options{.while_looping = handle_signals};
  if (timeout && !timeout.is_none()) options.deadline = deadline_after(timeout);
  if (cancel && !cancel.is_none()) {
    if (!nb::isinstance<std::stop_source>(cancel))
      refuse_type(cancel, "cancel", "a tercel.CancelToken");
    options.token = nb::cast<const std::stop_source&>(cancel).get_token();
  }
  return options;
}

void bind_cancel(nb::module_& module) {
  nb::class_<std::stop_source>(module, "CancelToken", nb::is_final(),
                               "Stops the runs that are given it as `cancel`.")
      .def(nb::init<>())
      .def(
          "cancel", [](std::stop_source& source) { source.request_stop(); },
          "Makes them raise `Cancelled`, and any later ones too. Any thread may call it.")
      .def_prop_ro(
          "cancelled", [](const std::stop_source& source) { return source.stop_requested(); },
          "Whether `cancel` was called.");
}

}  // namespace tercel::python
