#include "values.h"

namespace tercel::python {

void refuse_type(nb::handle value, std::string_view what, std::string_view expected) {
  refuse("{} must be {}, not {}", what, expected,
         value.is_none() ? "None" : Py_TYPE(value.ptr())->tp_name);
}

nb::object checked(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

nb::str to_python(std::string_view text) {
  return nb::borrow<nb::str>(
      checked(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace")));
}

std::string as_string(nb::handle value, std::string_view what) {
  if (!nb::isinstance<nb::str>(value)) refuse_type(value, what, "a str");
  const nb::bytes text(
      checked(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "backslashreplace")));
  return {text.c_str(), text.size()};
}

nb::object text_element(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

std::string as_text_element(nb::handle value, std::string_view what) {
  nb::object bytes = nb::borrow(value);
  if (nb::isinstance<nb::str>(value)) {
    bytes = nb::steal(PyUnicode_AsEncodedString(value.ptr(), "utf-8", "surrogateescape"));
    if (!bytes) {
      PyErr_Clear();
      refuse("{} has no form in UTF-8", what);
    }
  }
  if (!nb::isinstance<nb::bytes>(bytes)) refuse_type(value, what, "a str or bytes");
  return {PyBytes_AS_STRING(bytes.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(bytes.ptr()))};
}

bool as_bool(nb::handle value, std::string_view what) {
  if (!nb::isinstance<nb::bool_>(value)) refuse_type(value, what, "a bool");
  return value.is(Py_True);
}

int64_t as_integer(nb::handle value, std::string_view what) {
  const nb::object index = nb::steal(PyNumber_Index(value.ptr()));
  if (!index || nb::isinstance<nb::bool_>(value)) {
    PyErr_Clear();
    refuse_type(value, what, "an int");
  }
  int64_t result = 0;
  if (!nb::try_cast(index, result)) refuse("{} does not fit in 64 bits", what);
  return result;
}

std::filesystem::path as_path(nb::handle value) {
  PyObject* encoded = nullptr;
  if (!PyUnicode_FSConverter(value.ptr(), static_cast<void*>(&encoded))) {
    const nb::python_error error;
    refuse("{} is not a path: {}", nb::repr(value).c_str(), nb::str(error.value()).c_str());
  }
  return nb::steal<nb::bytes>(encoded).c_str();
}

nb::tuple as_tuple(nb::handle value, std::string_view what) {
  const bool is_text = nb::isinstance<nb::str>(value) || nb::isinstance<nb::bytes>(value);
  if (is_text || !PySequence_Check(value.ptr()) || PySequence_Size(value.ptr()) < 0) {
    PyErr_Clear();
    refuse_type(value, what, "a list or a tuple");
  }
  return nb::tuple(value);
}

nb::dict as_dict(nb::handle value, std::string_view what) {
  // The flag that `match` tests: dicts have it, and so does every collections.abc.Mapping.
  if (!PyType_HasFeature(Py_TYPE(value.ptr()), Py_TPFLAGS_MAPPING)) {
    refuse_type(value, what, "a dict");
  }
  nb::dict copy;
  copy.update(value);
  return copy;
}

}  // namespace tercel::python
