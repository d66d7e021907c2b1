#include <exception>
#include <new>

#include "bindings.h"
#include "values.h"

namespace tercel::python {
namespace {

constexpr const char* error_doc = R"(Every refusal is one of these.

`code` says which kind: "invalid_model", "unsupported", "bad_input", "no_device" or
"out_of_memory".)";

void raise(nb::handle type, ErrorCode code, std::string_view message) {
  const nb::object error = type(to_python(message));
  error.attr("code") = to_python(name_of(code));
  PyErr_SetObject(type.ptr(), error.ptr());
}

/// What it does not catch goes on to nanobind's own translation.
void translate(const std::exception_ptr& thrown, void* payload) {
  const nb::handle type = static_cast<PyObject*>(payload);
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(type, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    raise(type, ErrorCode::out_of_memory, "out of memory");
  }
}

}  // namespace

void bind_error(nb::module_& module) {
  nb::object type =
      checked(PyErr_NewExceptionWithDoc("tercel.Error", error_doc, PyExc_RuntimeError, nullptr));
  module.attr("Error") = type;
  nb::register_exception_translator(translate, type.release().ptr());
}

}  // namespace tercel::python
