#pragma once

#include <nanobind/nanobind.h>

#include "tercel/session.h"

namespace tercel::python {

void bind_error(nanobind::module_& module);
void bind_check(nanobind::module_& module);
void bind_devices(nanobind::module_& module);
void bind_model(nanobind::module_& module);
void bind_plugins(nanobind::module_& module);
void bind_pickling(nanobind::module_& module);
void bind_session(nanobind::module_& module);
void bind_wasi_nn(nanobind::module_& module);

void bind_tensor(nanobind::module_& module);
void bind_creation(nanobind::module_& module);
void bind_elementwise(nanobind::module_& module);
void bind_manipulation(nanobind::module_& module);
void bind_statistics(nanobind::module_& module);
void bind_evaluation(nanobind::module_& module);
void bind_transformations(nanobind::module_& module);
void bind_operation(nanobind::module_& module);
void bind_safetensors(nanobind::module_& module);

/// For a slot that nanobind does not wrap: call it in a `catch`, and return the null that it gives.
PyObject* raise_current_exception() noexcept;

/// A `tercel.Session`.
nanobind::object to_python(Session session);

}  // namespace tercel::python
