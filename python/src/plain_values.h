#pragma once

// Options to and from Python's built-in types, without loss: a name need not be UTF-8.

#include <concepts>
#include <string>

#include "options.h"
#include "values.h"

namespace tercel::python {

/// For a string, a bool, an integer, or an optional, map or list of those.
template <class T>
nb::object plain(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return text_element(value);
  } else if constexpr (std::integral<T>) {
    return nb::cast(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? plain(*value) : nb::none();
  } else if constexpr (requires { typename T::mapped_type; }) {
    nb::dict entries;
    for (const auto& [key, entry] : value) entries[plain(key)] = plain(entry);
    return entries;
  } else {
    nb::list items;
    for (const auto& item : value) items.append(plain(item));
    return items;
  }
}

/// `what` names the value in the error.
template <class T>
T from_plain(nb::handle value, std::string_view what) {
  T result{};
  if constexpr (std::same_as<T, std::string>) {
    result = as_text_element(value, what);
  } else if constexpr (std::same_as<T, bool>) {
    result = as_bool(value, what);
  } else if constexpr (std::same_as<T, int>) {
    result = as_count(value, what);
  } else if constexpr (std::same_as<T, int64_t>) {
    result = as_integer(value, what);
  } else if constexpr (requires { result.has_value(); }) {
    if (!value.is_none()) result = from_plain<typename T::value_type>(value, what);
  } else if constexpr (requires { typename T::mapped_type; }) {
    for (const auto [key, entry] : as_dict(value, what))
      result[as_text_element(key, what)] = from_plain<typename T::mapped_type>(entry, what);
  } else {
    for (const nb::handle item : as_tuple(value, what))
      result.push_back(from_plain<typename T::value_type>(item, what));
  }
  return result;
}

}  // namespace tercel::python
