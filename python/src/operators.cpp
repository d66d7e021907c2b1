#include "operators.h"

#include "arrays.h"
#include "bindings.h"
#include "tensor.h"

namespace tercel::python {
namespace {

using Unary = Tensor (*)(const Tensor&);
using Binary = Tensor (*)(const xp::Term&, const xp::Term&);

template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    return raise_current_exception();
  }
}

/// Any other object gets its own chance at the operator.
bool is_operand(PyObject* value) {
  return is_tensor(value) || PyFloat_Check(value) || PyLong_Check(value) || is_numpy_array(value) ||
         is_numpy_scalar(value) || is_list(value) || is_parameter(value);
}

Tensor self_of(PyObject* self) { return as_tensor(self, "x"); }

template <Unary function>
PyObject* unary(PyObject* self) noexcept {
  return guarded([&] { return to_python(function(self_of(self))); });
}

template <Binary function>
PyObject* binary(PyObject* a, PyObject* b) noexcept {
  if (!is_operand(a) || !is_operand(b)) Py_RETURN_NOTIMPLEMENTED;
  return guarded(
      [&] { return to_python(function(as_term(a, "an operand"), as_term(b, "an operand"))); });
}

/// `a += b` gives the name a new tensor, so whoever else holds the old one sees no change.
template <Binary function>
Tensor keeping_type(const xp::Term& a, const xp::Term& b) {
  Tensor result = function(a, b);
  if (result.dtype() != a.tensor.dtype() || result.shape() != a.tensor.shape()) {
    refuse("an augmented assignment cannot turn {} {} into {} {}", name_of(a.tensor.dtype()),
           to_string(a.tensor.shape()), name_of(result.dtype()), to_string(result.shape()));
  }
  return result;
}

template <Binary function>
PyObject* power(PyObject* a, PyObject* b, PyObject* modulus) noexcept {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return binary<function>(a, b);
}

Tensor positive(const Tensor& x) { return cast(x, x.dtype()); }

Tensor product(const xp::Term& a, const xp::Term& b) {
  if (!a.tensor || !b.tensor) refuse("@ takes tensors, not numbers");
  return xp::matmul(a.tensor, b.tensor);
}

PyObject* compare(PyObject* a, PyObject* b, int relation) noexcept {
  switch (relation) {
    case Py_LT: return binary<xp::less>(a, b);
    case Py_LE: return binary<xp::less_equal>(a, b);
    case Py_EQ: return binary<xp::equal>(a, b);
    case Py_NE: return binary<xp::not_equal>(a, b);
    case Py_GT: return binary<xp::greater>(a, b);
    default: return binary<xp::greater_equal>(a, b);
  }
}

std::optional<int64_t> as_bound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  if (!PyIndex_Check(bound.ptr())) refuse_type(bound, "a bound of a slice", "an int or None");
  const int64_t clamped = PyNumber_AsSsize_t(bound.ptr(), nullptr);
  if (PyErr_Occurred()) throw nb::python_error();
  return clamped;
}

xp::Index as_index(nb::handle entry) {
  if (entry.is_none()) return xp::NewAxis{};
  if (entry.is(Py_Ellipsis)) return xp::Ellipsis{};
  if (PySlice_Check(entry.ptr())) {
    const auto& slice = *reinterpret_cast<PySliceObject*>(entry.ptr());
    return xp::Slice{as_bound(slice.start), as_bound(slice.stop), as_bound(slice.step).value_or(1)};
  }
  const bool is_array = is_tensor(entry) || is_numpy_array(entry) || PyBool_Check(entry.ptr());
  if (!is_array && PyIndex_Check(entry.ptr())) return as_integer(entry, "an index");
  const Tensor indices = as_tensor(entry, "an index");
  return !is_array && indices.size() == 0 ? cast(indices, DType::i64) : indices;
}

std::vector<xp::Index> as_key(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) return {as_index(key)};
  std::vector<xp::Index> entries;
  for (const nb::handle entry : nb::borrow<nb::tuple>(key)) entries.push_back(as_index(entry));
  return entries;
}

PyObject* get_item(PyObject* self, PyObject* key) noexcept {
  return guarded([&] { return to_python(xp::get_item(self_of(self), as_key(key))); });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) noexcept {
  const nb::object done = nb::steal(guarded([&] {
    if (!value) refuse("elements cannot be deleted from a tensor");
    const Tensor x = self_of(self);
    const xp::Term term = is_list(value) ? as_tensor(value, "the value", x.dtype(), nb::none())
                                         : as_term(value, "the value");
    handle_of(self) = xp::set_item(x, as_key(key), term);
    return nb::none();
  }));
  return done ? 0 : -1;
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

const PyType_Slot* operator_slots() {
  static const std::vector<PyType_Slot> slots = [] {
    std::vector<PyType_Slot> list{
        slot(Py_nb_negative, unary<negative>),
        slot(Py_nb_positive, unary<positive>),
        slot(Py_nb_absolute, unary<abs>),
        slot(Py_nb_invert, unary<xp::bitwise_invert>),
        slot(Py_nb_power, power<xp::pow>),
        slot(Py_nb_inplace_power, power<keeping_type<xp::pow>>),
        slot(Py_tp_richcompare, compare),
        slot(Py_mp_subscript, get_item),
        slot(Py_mp_ass_subscript, set_item),
    };
    const auto add = [&]<Binary function>(int plain, int augmented) {
      list.push_back(slot(plain, binary<function>));
      list.push_back(slot(augmented, binary<keeping_type<function>>));
    };
    add.operator()<xp::add>(Py_nb_add, Py_nb_inplace_add);
    add.operator()<xp::subtract>(Py_nb_subtract, Py_nb_inplace_subtract);
    add.operator()<xp::multiply>(Py_nb_multiply, Py_nb_inplace_multiply);
    add.operator()<xp::divide>(Py_nb_true_divide, Py_nb_inplace_true_divide);
    add.operator()<xp::floor_divide>(Py_nb_floor_divide, Py_nb_inplace_floor_divide);
    add.operator()<xp::remainder>(Py_nb_remainder, Py_nb_inplace_remainder);
    add.operator()<product>(Py_nb_matrix_multiply, Py_nb_inplace_matrix_multiply);
    add.operator()<xp::bitwise_and>(Py_nb_and, Py_nb_inplace_and);
    add.operator()<xp::bitwise_or>(Py_nb_or, Py_nb_inplace_or);
    add.operator()<xp::bitwise_xor>(Py_nb_xor, Py_nb_inplace_xor);
    add.operator()<xp::bitwise_left_shift>(Py_nb_lshift, Py_nb_inplace_lshift);
    add.operator()<xp::bitwise_right_shift>(Py_nb_rshift, Py_nb_inplace_rshift);
    list.push_back({0, nullptr});
    return list;
  }();
  return slots.data();
}

}  // namespace tercel::python
