#include "tensor.h"

#include <algorithm>

#include "arrays.h"
#include "captures.h"
#include "gil.h"
#include "tercel/compile.h"
#include "tercel/creation.h"
#include "tercel/device.h"
#include "tercel/evaluate.h"

namespace tercel::python {
namespace {

nb::handle tensor_type() {
  static const nb::handle type = nb::type<Tensor>();
  return type;
}

/// Whether any leaf of some nested lists satisfies `test`.
bool any_leaf(nb::handle value, bool (*test)(nb::handle), int depth = 0) {
  if (!is_list(value)) return test(value);
  if (depth == max_rank) throw_too_many_axes(max_rank);
  PyObject** items = PySequence_Fast_ITEMS(value.ptr());
  return std::any_of(items, items + PySequence_Fast_GET_SIZE(value.ptr()),
                     [&](PyObject* item) { return any_leaf(item, test, depth + 1); });
}

/// Unlike Python's own numbers, which have only a kind.
bool has_own_type(nb::handle value) {
  return !PyFloat_CheckExact(value.ptr()) && !PyLong_Check(value.ptr());
}

bool holds_tensor(nb::handle value) { return is_tensor(value) || is_parameter(value); }

bool is_float_number(nb::handle value) { return PyFloat_Check(value.ptr()); }

xp::Number integer_in(nb::handle value) {
  int overflow = 0;
  const int64_t narrow = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return narrow;
  uint64_t wide = 0;
  if (!nb::try_cast(value, wide)) refuse("an integer does not fit in 64 bits");
  return wide;
}

}  // namespace

nb::object to_python(Tensor tensor) {
  if (!tensor) return nb::none();
  nb::object result = nb::inst_alloc(tensor_type());
  new (nb::inst_ptr<Tensor>(result)) Tensor(std::move(tensor));
  Captures::Watch::note_made(result);
  nb::inst_mark_ready(result);
  return result;
}

nb::list to_python(std::span<const Tensor> tensors) {
  nb::list list;
  for (const Tensor& tensor : tensors) list.append(to_python(tensor));
  return list;
}

nb::dict to_python(const NamedTensors& named) {
  nb::dict tensors;
  for (const auto& [name, x] : named) tensors[to_python(name)] = to_python(x);
  return tensors;
}

bool is_tensor(nb::handle value) { return value.type().is(tensor_type()) && nb::inst_ready(value); }

bool is_parameter(nb::handle value) { return nb::isinstance<Variable>(value); }

Tensor& handle_of(nb::handle object) {
  Tensor& tensor = *nb::inst_ptr<Tensor>(object);
  Captures::Watch::note_used(object, tensor);
  return tensor;
}

Array own_elements(Tensor tensor) {  // NOLINT(*-value-param): another thread may rebind the handle
  if (is_computed(tensor)) return tercel::elements_of(tensor);
  return without_gil([&] { return tercel::elements_of(tensor); });
}

Array computed(const Tensor& tensor) {
  Array elements = own_elements(tensor);
  if (elements.device_memory() == nullptr) return elements;
  return without_gil([&] { return elements.on_host(); });
}

Tensor as_tensor(nb::handle value, std::string_view what) {
  if (is_tensor(value)) return handle_of(value);
  if (is_parameter(value)) return nb::cast<const Variable&>(value).get();
  return as_tensor(value, what, std::nullopt, nb::none());
}

Tensor as_tensor(nb::handle value, std::string_view what, std::optional<DType> dtype,
                 nb::handle device) {
  if (holds_tensor(value)) {
    const Tensor x = as_tensor(value, what);
    return cast(device.is_none() ? x : to_device(x, as_device(device)), dtype.value_or(x.dtype()));
  }
  // Through NumPy, tensors in a list would lose their history.
  if (any_leaf(value, holds_tensor)) {
    std::vector<Tensor> parts;
    for (const nb::handle part : nb::tuple(value)) {
      parts.push_back(as_tensor(part, what, dtype, device));
    }
    return xp::stack(parts);
  }
  const bool is_default = !dtype && !any_leaf(value, has_own_type);
  if (is_default && any_leaf(value, is_float_number)) dtype = DType::f32;
  Array array = copy_of_numbers(value, dtype, what);
  if (is_default && array.size() == 0) array = Array::zeros(DType::f32, array.shape());
  return adopt(std::move(array), as_device(device));
}

Tensor as_optional_tensor(nb::handle value, std::string_view what) {
  return value.is_none() ? Tensor() : as_tensor(value, what);
}

std::vector<Tensor> as_tensors(nb::handle values, std::string_view what) {
  std::vector<Tensor> tensors;
  for (const nb::handle value : as_tuple(values, what)) tensors.push_back(as_tensor(value, what));
  return tensors;
}

NamedTensors as_named_tensors(nb::handle mapping, std::string_view what) {
  NamedTensors named;
  for (const auto [key, value] : as_dict(mapping, what)) {
    const std::string name = as_string(key, fmt::format("a name in {}", what));
    named.emplace_back(name, as_tensor(value, fmt::format("{:?}", name)));
  }
  return named;
}

std::optional<xp::Number> number_in(nb::handle value) {
  if (PyFloat_Check(value.ptr())) return PyFloat_AS_DOUBLE(value.ptr());
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (PyLong_Check(value.ptr())) return integer_in(value);
  if (!is_numpy_scalar(value)) return std::nullopt;
  const nb::object plain = value.attr("item")();
  return is_numpy_scalar(plain) ? std::nullopt : number_in(plain);
}

xp::Term as_term(nb::handle value, std::string_view what) {
  if (is_tensor(value)) return handle_of(value);
  if (const std::optional<xp::Number> number = number_in(value)) return *number;
  return as_tensor(value, what);
}

std::optional<int64_t> as_optional_integer(nb::handle value, std::string_view what) {
  return value.is_none() ? std::nullopt : std::optional(as_integer(value, what));
}

xp::Number as_number(nb::handle value, std::string_view what) {
  const std::optional<xp::Number> number = number_in(value);
  if (!number) refuse_type(value, what, "a number");
  return *number;
}

double as_double(nb::handle value, std::string_view what) {
  return std::visit([](auto number) { return static_cast<double>(number); },
                    as_number(value, what));
}

DType as_dtype(nb::handle value) {
  std::optional<DType> dtype = dtype_meant_by(value);
  if (!dtype && nb::isinstance<nb::str>(value)) dtype = dtype_named(as_string(value, "dtype"));
  if (!dtype || *dtype == DType::string) {
    refuse("{} is not a type of a tensor's elements", nb::repr(value).c_str());
  }
  return *dtype;
}

std::optional<DType> as_optional_dtype(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(as_dtype(value));
}

Shape as_shape(nb::handle value, std::string_view what) {
  if (!is_list(value) && PyObject_Length(value.ptr()) < 0) {
    PyErr_Clear();
    return {as_integer(value, what)};
  }
  Shape shape;
  for (const nb::handle extent : as_tuple(value, what)) shape.push_back(as_integer(extent, what));
  return shape;
}

Axes as_axes(nb::handle value, std::string_view what) {
  const Shape axes = as_shape(value, what);
  for (const int64_t axis : axes) {
    if (!std::in_range<int>(axis)) refuse("no tensor has an axis {}", axis);
  }
  return {axes.begin(), axes.end()};
}

xp::AnyAxes as_any_axes(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional(as_axes(value, "axis"));
}

std::string as_device(nb::handle value) {
  if (value.is_none()) return "cpu";
  if (nb::isinstance<DeviceInfo>(value)) return nb::cast<const DeviceInfo&>(value).name;
  return as_string(value, "device");
}

nb::tuple to_python(const Shape& shape) {
  auto tuple = nb::borrow<nb::tuple>(checked(PyTuple_New(shape.size())));
  for (int axis = 0; axis < shape.size(); ++axis) {
    PyTuple_SET_ITEM(tuple.ptr(), axis, nb::int_(shape[axis]).release().ptr());
  }
  return tuple;
}

}  // namespace tercel::python
