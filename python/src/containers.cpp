#include "containers.h"

namespace tercel::python {
namespace {

nb::object python_form(std::monostate) { return nb::none(); }

nb::object python_form(Array& array) { return to_python(std::move(array)); }

nb::object python_form(std::vector<Array>& sequence) {
  nb::list arrays;
  for (Array& array : sequence) arrays.append(to_python(std::move(array)));
  return arrays;
}

nb::object python_form(const Map& map) {
  const nb::list keys = elements_of(map.keys);
  const nb::list values = elements_of(map.values);
  // Copying a dict hashes nothing, and never has to grow the table.
  const nb::object blank = nb::handle(&PyDict_Type).attr("fromkeys")(keys);
  const auto dict_at = [&](int64_t row) {
    nb::object dict = checked(PyDict_Copy(blank.ptr()));
    for (int64_t i = 0; i < map.keys.size(); ++i) {
      PyObject* value = PyList_GET_ITEM(values.ptr(), row * map.keys.size() + i);
      if (PyDict_SetItem(dict.ptr(), PyList_GET_ITEM(keys.ptr(), i), value) < 0) {
        throw nb::python_error();
      }
    }
    return dict;
  };
  if (map.values.rank() == 1) return dict_at(0);
  nb::list dicts;
  for (int64_t row = 0; row < map.values.shape()[0]; ++row) dicts.append(dict_at(row));
  return dicts;
}

std::vector<Array> as_sequence(nb::handle value, const ValueInfo& declared, Loans& loans,
                               std::string_view what) {
  std::vector<Array> arrays;
  for (const nb::handle array : as_tuple(value, what)) {
    arrays.push_back(loans.input(array, declared));
  }
  return arrays;
}

/// The dicts share their keys, and each becomes a row of values.
Map as_maps(const nb::tuple& dicts, const ValueInfo& declared, std::string_view what) {
  const std::string map_in = fmt::format("a map in {}", what);
  const nb::list keys = dicts.empty() ? nb::list() : as_dict(dicts[0], map_in).keys();
  nb::list values;
  for (size_t rows = 0; const nb::handle given : dicts) {
    const nb::dict dict = as_dict(given, map_in);
    for (const nb::handle key : keys) {
      if (dict.contains(key)) values.append(dict[key]);
    }
    if (dict.size() != keys.size() || values.size() != ++rows * keys.size()) {
      refuse("the maps in {} must all have the same keys", what);
    }
  }
  return {array_of(keys, declared.key_dtype, fmt::format("a key in {}", what)),
          array_of(values, declared.dtype, fmt::format("a value in {}", what))
              .reshaped({static_cast<int64_t>(dicts.size()), static_cast<int64_t>(keys.size())})};
}

Map as_map(nb::handle value, const ValueInfo& declared, std::string_view what) {
  const Map map = as_maps(nb::make_tuple(as_dict(value, what)), declared, what);
  return {map.keys, map.values.reshaped(map.keys.shape())};
}

}  // namespace

nb::object to_python(Value value) {
  return std::visit([](auto& held) { return python_form(held); }, value);
}

Value as_value(nb::handle value, const ValueInfo& declared, Loans& loans) {
  if (declared.may_be_absent && value.is_none()) return {};
  if (declared.kind == ValueKind::tensor) return loans.input(value, declared);
  const std::string what = fmt::format("input {:?}", declared.name);
  if (declared.kind == ValueKind::sequence) return as_sequence(value, declared, loans, what);
  if (declared.kind == ValueKind::map) return as_map(value, declared, what);
  return as_maps(as_tuple(value, what), declared, what);
}

}  // namespace tercel::python
