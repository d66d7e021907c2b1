#pragma once

#include <nanobind/nanobind.h>

#include "tercel/session.h"

namespace tercel::python {

void bind_error(nanobind::module_& module);
void bind_check(nanobind::module_& module);
void bind_devices(nanobind::module_& module);
void bind_model(nanobind::module_& module);
void bind_session(nanobind::module_& module);

/// A `tercel.Session`.
nanobind::object to_python(Session session);

}  // namespace tercel::python
