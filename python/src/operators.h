#pragma once

#include <nanobind/nanobind.h>

namespace tercel::python {

/// Arithmetic, comparisons and indexing of `tercel.Tensor`. As slots, they skip the look-up of a
/// method and the parsing of its arguments.
const PyType_Slot* operator_slots();

}  // namespace tercel::python
