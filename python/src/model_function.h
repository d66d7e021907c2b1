#pragma once

// Where models meet tensors.

#include "tercel/model.h"
#include "values.h"

namespace tercel::python {

/// From the argument `operators` of `load`.
LoadOptions as_load_options(nb::handle operators);
/// That argument again. Refuses an operator that is not a Python function.
nb::dict operators_in(const LoadOptions& options);

void bind_model_function(nb::class_<Model>& model);

}  // namespace tercel::python
