#include <exception>
#include <new>

#include "bindings.h"
#include "tercel/cancel.h"
#include "values.h"

namespace tercel::python {
namespace {

constexpr const char* error_doc = R"(Every refusal is one of these.

`code` says which kind: "invalid_model", "unsupported", "bad_input", "no_device" or
"out_of_memory".)";

constexpr const char* cancelled_doc =
    R"(Ends a run that was stopped. Its `code` is "cancelled" or "deadline".)";

nb::handle error_type;
nb::handle cancelled_type;

void raise(nb::handle type, std::string_view code, std::string_view message) {
  const nb::object error = type(to_python(message));
  error.attr("code") = to_python(code);
  PyErr_SetObject(type.ptr(), error.ptr());
}

/// What it does not catch goes on to nanobind's own translation.
void translate(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise(error_type, name_of(error.code()), error.what());
  } catch (const Cancelled& stop) {
    raise(cancelled_type, stop.by_deadline() ? "deadline" : "cancelled", stop.what());
  } catch (const std::bad_alloc&) {
    raise(error_type, name_of(ErrorCode::out_of_memory), "out of memory");
  }
}

}  // namespace

PyObject* raise_current_exception() noexcept {
  try {
    translate(std::current_exception(), nullptr);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

void bind_error(nb::module_& module) {
  error_type =
      checked(PyErr_NewExceptionWithDoc("tercel.Error", error_doc, PyExc_RuntimeError, nullptr))
          .release();
  module.attr("Error") = error_type;
  cancelled_type = checked(PyErr_NewExceptionWithDoc("tercel.Cancelled", cancelled_doc,
                                                     error_type.ptr(), nullptr))
                       .release();
  module.attr("Cancelled") = cancelled_type;
  nb::register_exception_translator(translate);
}

}  // namespace tercel::python
