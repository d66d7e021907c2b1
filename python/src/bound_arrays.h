#pragma once

// `tercel.Binding`.

#include "runner.h"

namespace tercel::python {

void define_binding(nb::module_& module);

/// `Session.bind`.
nb::object bind_arrays(const Runner& runner, nb::handle inputs);

}  // namespace tercel::python
