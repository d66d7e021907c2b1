#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "core/unused_bits.h"
#include "gil.h"
#include "tensor.h"
#include "tercel/creation.h"

namespace tercel::python {
namespace {

static_assert(std::is_same_v<npy_intp, Shape::value_type>);

struct NumpyType {
  DType dtype;
  int number;
};

// NumPy numbers `long` and `long long` apart, though both have 64 bits.
constexpr auto builtin_types = std::to_array<NumpyType>({
    {DType::f32, NPY_FLOAT32},
    {DType::i64, NPY_INT64},
    {DType::i32, NPY_INT32},
    {DType::boolean, NPY_BOOL},
    {DType::f16, NPY_FLOAT16},
    {DType::f64, NPY_FLOAT64},
    {DType::i8, NPY_INT8},
    {DType::i16, NPY_INT16},
    {DType::u8, NPY_UINT8},
    {DType::u16, NPY_UINT16},
    {DType::u32, NPY_UINT32},
    {DType::u64, NPY_UINT64},
    {DType::i64, NPY_LONGLONG},
    {DType::u64, NPY_ULONGLONG},
    {DType::string, NPY_OBJECT},
    {DType::string, NPY_UNICODE},
    {DType::string, NPY_STRING},
    {DType::string, NPY_VSTRING},
});

PyArrayObject* as_numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

/// The types that NumPy lacks come from ml_dtypes, which is imported when one is first met.
PyArray_Descr* new_descriptor(DType dtype) {
  const auto* builtin = std::ranges::find(builtin_types, dtype, &NumpyType::dtype);
  if (builtin != builtin_types.end()) return PyArray_DescrFromType(builtin->number);
  const nb::object type = nb::module_::import_("ml_dtypes").attr(to_python(name_of(dtype)));
  PyArray_Descr* descriptor = PyArray_DescrFromTypeObject(type.ptr());
  if (!descriptor) throw nb::python_error();
  return descriptor;
}

bool holds(nb::handle array, DType dtype) {
  const int number = PyArray_TYPE(as_numpy(array));
  const auto* builtin = std::ranges::find(builtin_types, number, &NumpyType::number);
  if (builtin != builtin_types.end()) return builtin->dtype == dtype;
  return number == reinterpret_cast<PyArray_Descr*>(to_python(dtype).ptr())->type_num;
}

std::optional<DType> dtype_described(PyArray_Descr* descriptor) {
  const auto* builtin = std::ranges::find(builtin_types, descriptor->type_num, &NumpyType::number);
  if (builtin != builtin_types.end()) return builtin->dtype;
  return dtype_named(nb::str(nb::getattr(reinterpret_cast<PyObject*>(descriptor), "name")).c_str());
}

std::optional<DType> dtype_held(nb::handle array) {
  return dtype_described(PyArray_DESCR(as_numpy(array)));
}

std::string dtype_label(nb::handle array) { return nb::str(nb::getattr(array, "dtype")).c_str(); }

Shape shape_of(nb::handle array) {
  const npy_intp* extents = PyArray_DIMS(as_numpy(array));
  return {extents, extents + PyArray_NDIM(as_numpy(array))};
}

/// Row-major, aligned and in this machine's byte order.
Array dense_copy(nb::handle array, DType dtype) {
  Array copy = Array::uninitialized(dtype, shape_of(array));
  const nb::object target = to_python(copy);
  if (parking_at_exit([&] { return PyArray_CopyInto(as_numpy(target), as_numpy(array)); }) < 0) {
    throw nb::python_error();
  }
  return copy;
}

nb::list flat_list(nb::handle array) {
  // A subclass, such as a matrix, may keep its axes when it is flattened.
  const nb::object plain = checked(PyArray_View(as_numpy(array), nullptr, &PyArray_Type));
  const nb::object flat = checked(PyArray_Ravel(as_numpy(plain), NPY_CORDER));
  return nb::list(checked(PyArray_ToList(as_numpy(flat))));
}

nb::object strings_to_python(const Array& array) {
  nb::object result = checked(PyArray_SimpleNew(array.rank(), array.shape().data(), NPY_OBJECT));
  auto* element = static_cast<PyObject**>(PyArray_DATA(as_numpy(result)));
  for (const Text& text : array.values<const Text>()) {
    Py_XDECREF(std::exchange(*element++, text_element(text.view()).release().ptr()));
  }
  return result;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object to_python(DType dtype) {
  return nb::steal(reinterpret_cast<PyObject*>(new_descriptor(dtype)));
}

nb::object to_python(Array array) {
  if (array.dtype() == DType::string) return strings_to_python(array);
  if (array.device_memory() != nullptr) return to_python(adopt(array, array.device()));
  nb::object result = checked(PyArray_NewFromDescr(&PyArray_Type, new_descriptor(array.dtype()),
                                                   array.rank(), array.shape().data(), nullptr,
                                                   array.data(), NPY_ARRAY_CARRAY, nullptr));
  nb::capsule owner = owning(std::move(array));
  if (PyArray_SetBaseObject(as_numpy(result), owner.release().ptr()) < 0) throw nb::python_error();
  return result;
}

nb::object read_only_view(Array array) {
  nb::object view = to_python(std::move(array));
  PyArray_CLEARFLAGS(as_numpy(view), NPY_ARRAY_WRITEABLE);
  return view;
}

Array well_formed(const Array& array) {
  if (!has_unused_bits_set(array)) return array;
  Array copy = array.clone();
  clear_unused_bits(copy);
  return copy;
}

bool is_numpy_array(nb::handle value) { return PyArray_Check(value.ptr()); }
bool is_numpy_scalar(nb::handle value) { return PyArray_IsScalar(value.ptr(), Generic); }

std::optional<DType> dtype_meant_by(nb::handle value) {
  PyArray_Descr* descriptor = nullptr;
  if (value.is_none() || !PyArray_DescrConverter(value.ptr(), &descriptor)) {
    PyErr_Clear();
    return std::nullopt;
  }
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descriptor));
  return dtype_described(descriptor);
}

Array copy_of_numbers(nb::handle value, std::optional<DType> dtype, std::string_view what) {
  // Asked for a type, NumPy would parse a string, and take None for NaN.
  const auto convert = [&](std::optional<DType> wanted) {
    PyObject* array = PyArray_FromAny(value.ptr(), wanted ? new_descriptor(*wanted) : nullptr, 0, 0,
                                      NPY_ARRAY_FORCECAST, nullptr);
    if (array) return nb::steal(array);
    const nb::python_error error;
    refuse("{} cannot be a tensor: {}", what, nb::str(error.value()).c_str());
  };
  const nb::object array = convert(std::nullopt);
  const std::optional<DType> held = dtype_held(array);
  if (!held || *held == DType::string) {
    if (is_numpy_array(value) || PyArray_NDIM(as_numpy(array)) > 0) {
      refuse("{} must hold real numbers, not {}", what, dtype_label(array));
    }
    refuse_type(value, what, "a tensor, an array or a real number");
  }
  return well_formed(dtype && dtype != held ? dense_copy(convert(dtype), *dtype)
                                            : dense_copy(array, *held));
}

nb::list elements_of(const Array& array) { return flat_list(to_python(array)); }

Array array_of(const nb::list& elements, DType dtype, std::string_view what) {
  if (dtype == DType::string) {
    std::vector<std::string> strings;
    strings.reserve(elements.size());
    for (const nb::handle element : elements) strings.push_back(as_text_element(element, what));
    const Shape shape{std::ssize(strings)};
    return Array::of_strings(shape, std::move(strings));
  }
  // NumPy would truncate a float, and parse a string.
  for (const nb::handle element : elements) {
    if (is_integer(dtype)) {
      as_integer(element, what);
    } else if (!PyFloat_Check(element.ptr()) && !PyLong_Check(element.ptr()) &&
               !PyArray_IsScalar(element.ptr(), Number)) {
      refuse_type(element, what, "a number");
    }
  }
  const nb::object array =
      nb::steal(PyArray_FromAny(elements.ptr(), new_descriptor(dtype), 1, 1, 0, nullptr));
  if (!array) {
    PyErr_Clear();
    refuse("{} does not fit in {}", what, name_of(dtype));
  }
  return dense_copy(array, dtype);
}

Array Loans::input(nb::handle value, const ValueInfo& declared) {
  if (!PyArray_Check(value.ptr())) {
    if (is_tensor(value)) {
      Array elements = own_elements(handle_of(value));
      if (elements.device_memory() != nullptr) return elements;  // the session checks its type
      lenders_.push_back(read_only_view(std::move(elements)));
      return input(nb::object(lenders_.back()), declared);
    }
    if (!PyArray_IsScalar(value.ptr(), Generic)) {
      refuse_type(value, fmt::format("input {:?}", declared.name),
                  fmt::format("a NumPy array of {}", name_of(declared.dtype)));
    }
    return input(checked(PyArray_FromScalar(value.ptr(), nullptr)), declared);
  }
  if (!holds(value, declared.dtype)) {
    refuse("input {:?} has type {}, but the model takes {}", declared.name, dtype_label(value),
           name_of(declared.dtype));
  }
  if (declared.dtype == DType::string) {
    const std::string what = fmt::format("an element of input {:?}", declared.name);
    return array_of(flat_list(value), DType::string, what).reshaped(shape_of(value));
  }
  return well_formed(PyArray_ISCARRAY_RO(as_numpy(value)) ? borrow(value, declared.dtype)
                                                          : dense_copy(value, declared.dtype));
}

Array Loans::output(nb::handle value, const ValueInfo& declared) {
  const auto what = [&] { return fmt::format("the buffer for output {:?}", declared.name); };
  if (is_tensor(value) && device_of(handle_of(value)) != "cpu") {
    return room_to_replace(handle_of(value));
  }
  if (!PyArray_Check(value.ptr()))
    refuse_type(value, what(), "a NumPy array, or a tensor on a GPU");
  // Where the model declares no type, the run checks the buffer's.
  const std::optional<DType> dtype = declared.declares_dtype ? declared.dtype : dtype_held(value);
  if (!dtype) refuse("{} has type {}, which no output has", what(), dtype_label(value));
  if (*dtype == DType::string) refuse("{} is refused: strings cannot be written in place", what());
  if (!holds(value, *dtype)) {
    refuse("{} has type {}, but the model gives {}", what(), dtype_label(value), name_of(*dtype));
  }
  if (!PyArray_ISCARRAY(as_numpy(value))) {
    refuse("{} must be writable, C-contiguous, aligned and in native byte order", what());
  }
  return borrow(value, *dtype);
}

Array Loans::borrow(nb::handle value, DType dtype) {
  lenders_.push_back(nb::borrow(value));
  return Array::borrow(dtype, shape_of(value), PyArray_DATA(as_numpy(value)));
}

}  // namespace tercel::python
