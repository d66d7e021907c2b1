#pragma once

#include "tercel/cancel.h"
#include "values.h"

namespace tercel::python {

/// `tercel.CancelToken`.
void bind_cancel(nb::module_& module);

/// For a call's `timeout` and `cancel`, which may be None or null. They also let Python's signal
/// handlers run inside a model's loop, so that Ctrl-C ends it.
CancelOptions as_cancel_options(nb::handle timeout = {}, nb::handle cancel = {});

}  // namespace tercel::python
