#pragma once

#include "tercel/session.h"
#include "values.h"

namespace tercel::python {

int as_count(nb::handle value, std::string_view what);

/// The options that `Model.prepare` and `check` share.
SessionOptions as_options(nb::handle device, nb::handle threads, nb::handle precision,
                          nb::handle batch, nb::handle shapes, nb::handle disabled_rules);

}  // namespace tercel::python
