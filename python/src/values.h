#pragma once

// Plain values to and from Python. Arguments arrive as handles and are checked here rather than by
// nanobind's casters, so that a wrong type is a tercel.Error that names the argument.

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "tercel/error.h"

namespace tercel::python {

namespace nb = nanobind;

/// Throws a `bad_input` error.
template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(ErrorCode::bad_input, fmt::format(message, std::forward<Values>(values)...));
}

/// Such as "threads must be an int, not str".
[[noreturn]] void refuse_type(nb::handle value, std::string_view what, std::string_view expected);

/// Takes the new reference that a function of the C API returned, or throws its exception.
nb::object checked(PyObject* result);

/// Bytes that are not UTF-8, which a model file may hold, come out as escapes.
nb::str to_python(std::string_view text);

/// An element of an array of strings. Bytes that are not UTF-8 become lone surrogates, as in a
/// file's name, and `as_text_element` gives them back.
nb::object text_element(std::string_view text);

/// A Python object that keeps `value` alive.
template <class T>
nb::capsule owning(T value) {
  return nb::capsule(new T(std::move(value)),
                     [](void* owned) noexcept { delete static_cast<T*>(owned); });
}

/// Python's `dict(key=value, ...)`.
template <class... Entries>
nb::dict record(Entries&&... entries) {
  return nb::borrow<nb::dict>(nb::handle(&PyDict_Type)(std::forward<Entries>(entries)...));
}

inline bool is_list(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr());
}

/// A list or a tuple as a tuple, and any other value as a tuple of one.
inline nb::tuple one_or_many(nb::handle value) {
  return is_list(value) ? nb::tuple(value) : nb::make_tuple(value);
}

// `what` names the value in the error.
std::string as_string(nb::handle value, std::string_view what);
/// From `str` or `bytes`.
std::string as_text_element(nb::handle value, std::string_view what);
bool as_bool(nb::handle value, std::string_view what);
int64_t as_integer(nb::handle value, std::string_view what);
/// From `str`, `bytes` or an `os.PathLike`.
std::filesystem::path as_path(nb::handle value);
/// From any sequence but text.
nb::tuple as_tuple(nb::handle value, std::string_view what);
/// From any mapping. The result is a copy, which no other thread can change.
nb::dict as_dict(nb::handle value, std::string_view what);

}  // namespace tercel::python
