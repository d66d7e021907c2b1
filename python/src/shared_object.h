#pragma once

#include <memory>

#include "values.h"

namespace tercel::python {

/// A Python object that the library may copy and drop on any thread and under any lock. Using it
/// takes the GIL.
using SharedObject = std::shared_ptr<const nb::handle>;

SharedObject share(nb::handle object);

}  // namespace tercel::python
