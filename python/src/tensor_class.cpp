#include <nanobind/stl/string.h>

#include "arrays.h"
#include "bindings.h"
#include "dlpack.h"
#include "gil.h"
#include "operators.h"
#include "tensor.h"
#include "tercel/creation.h"
#include "tercel/evaluate.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* tensor_doc = R"(An array whose elements are computed when they are needed.

Its type and shape are known at once. Its value never changes: `x[key] = value` points this one
object at a new value, and `x += y` gives the name a new tensor.)";

nb::object item(const Tensor& x) {
  if (x.size() != 1) refuse("a tensor of shape {} is not one number", to_string(x.shape()));
  return elements_of(computed(x))[0];
}

int64_t length(const Tensor& x) {
  if (x.rank() == 0) throw nb::type_error("a tensor without axes has no length");
  return x.extent(0);
}

nb::object as_index(const Tensor& x) {
  if (!is_integer(x.dtype()) || x.rank() != 0) {
    throw nb::type_error("only an integer tensor without axes is an index");
  }
  return item(x);
}

nb::object iterate(nb::handle object) {
  const Tensor x = as_tensor(object, "x");
  const nb::module_ builtins = nb::module_::import_("builtins");
  const nb::object positions = builtins.attr("range")(length(x));
  return builtins.attr("map")(to_python(x).attr("__getitem__"), positions);
}

nb::object to_numpy(const Tensor& x, nb::handle dtype, nb::handle copy) {
  if (copy.is(Py_False) && device_of(x) != "cpu")
    throw nb::value_error("a GPU's tensor takes a copy");
  const nb::object view = read_only_view(computed(x));
  const nb::object wanted = dtype.is_none() ? to_python(x.dtype()) : nb::borrow(dtype);
  nb::object result = view.attr("astype")(wanted, "copy"_a = copy.is(Py_True));
  if (copy.is(Py_False) && !result.is(view)) throw nb::value_error("another type takes a copy");
  return result;
}

nb::object array_namespace(const Tensor&, nb::handle version) {
  if (!version.is_none()) {
    const std::string name = as_string(version, "api_version");
    if (name.size() != 7 || name < "2021.12" || name > "2025.12" || !name.ends_with(".12")) {
      refuse("Tercel does not follow the array API standard of {:?}", name);
    }
  }
  return nb::module_::import_("tercel");
}

nb::object format(nb::handle self, const nb::str& spec) {
  if (nb::len(spec) == 0) return nb::repr(self);
  return checked(PyObject_Format(item(as_tensor(self, "self")).ptr(), spec.ptr()));
}

nb::object transposed(const Tensor& x) {
  if (x.rank() != 2)
    refuse("T takes a matrix, not {}: use mT or permute_dims", to_string(x.shape()));
  return to_python(matrix_transpose(x));
}

}  // namespace

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor> type(module, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
                          nb::type_slots(operator_slots()), tensor_doc);
  // With this, NumPy's operators give way to a tensor on their right.
  type.attr("__array_priority__") = 1000;
  type.def_prop_ro("shape", [](const Tensor& x) { return to_python(x.shape()); })
      .def_prop_ro("dtype", [](const Tensor& x) { return to_python(x.dtype()); })
      .def_prop_ro("device", [](const Tensor& x) { return to_python(device_of(x)); })
      .def_prop_ro("ndim", &Tensor::rank)
      .def_prop_ro("size", &Tensor::size)
      .def_prop_ro("T", [](nb::handle x) { return transposed(as_tensor(x, "x")); })
      .def_prop_ro("mT",
                   [](nb::handle x) { return to_python(matrix_transpose(as_tensor(x, "x"))); })
      .def_prop_ro("is_computed", [](const Tensor& x) { return is_computed(x); })
      .def(
          "numpy", [](const Tensor& x) { return to_python(own_elements(x).clone()); },
          "The elements, in a new NumPy array.")
      .def("item", item, "The only element, as a Python number.")
      .def(
          "tolist", [](const Tensor& x) { return read_only_view(computed(x)).attr("tolist")(); },
          "The elements, as nested lists of Python numbers.")
      .def(
          "to_device",
          [](nb::handle self, nb::handle device, nb::handle) {
            return to_python(as_tensor(self, "self", std::nullopt, device));
          },
          nb::arg(), nb::kw_only(), "stream"_a = nb::none(),
          "The same value on another device. Its gradient comes back to this one.")
      .def("__array__", to_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none())
      .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Tensor&) { return dlpack_host(); })
      .def("__bool__", [](const Tensor& x) { return nb::bool_(item(x)); })
      .def("__int__", [](const Tensor& x) { return nb::int_(item(x)); })
      .def("__float__", [](const Tensor& x) { return nb::float_(item(x)); })
      .def("__index__", as_index)
      .def("__len__", length)
      .def("__iter__", iterate)
      .def("__format__", format)
      .def("__repr__",
           [](const Tensor& self) { return without_gil([x = self] { return to_string(x); }); })
      .def("__getstate__",
           [](const Tensor& x) {
             return nb::make_tuple(to_python(own_elements(x).clone()), to_python(device_of(x)));
           })
      .def("__setstate__", [](Tensor* self, const nb::tuple& state) {
        new (self) Tensor(as_tensor(state[0], "a pickled tensor", std::nullopt, state[1]));
      });
}

}  // namespace tercel::python
