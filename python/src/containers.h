#pragma once

// Whatever a model takes or gives, to and from Python: a sequence is a list, a map is a dict, and
// an optional value that is absent is None.

#include "arrays.h"
#include "tercel/value.h"

namespace tercel::python {

nb::object to_python(Value value);

Value as_value(nb::handle value, const ValueInfo& declared, Loans& loans);

}  // namespace tercel::python
