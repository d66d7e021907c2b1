#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <type_traits>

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

std::optional<DType> dtype_held(nb::handle array) {
  return dtype_named(nb::str(nb::getattr(nb::getattr(array, "dtype"), "name")).c_str());
}

std::string dtype_label(nb::handle array) { return nb::str(nb::getattr(array, "dtype")).c_str(); }

Shape shape_of(nb::handle array) {
  const npy_intp* extents = PyArray_DIMS(as_numpy(array));
  return {extents, extents + PyArray_NDIM(as_numpy(array))};
}

/// Row-major, aligned and in this machine's byte order.
Array dense_copy(nb::handle array, DType dtype) {
  Array copy = Array::uninitialized(dtype, shape_of(array));
  if (PyArray_CopyInto(as_numpy(to_python(copy)), as_numpy(array)) < 0) throw nb::python_error();
  return copy;
}

/// NumPy takes any byte but zero for true, and a view of other bytes has such. C++ allows only one.
Array with_plain_booleans(const Array& array) {
  std::byte bits{};
  for (const std::byte element : array.bytes()) bits |= element;
  if (bits <= std::byte{1}) return array;
  Array copy = Array::uninitialized(DType::boolean, array.shape());
  std::ranges::transform(array.bytes(), copy.values<bool>().begin(),
                         [](std::byte element) { return element != std::byte{0}; });
  return copy;
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) throw nb::python_error();
}

nb::object to_python(DType dtype) {
  return nb::steal(reinterpret_cast<PyObject*>(new_descriptor(dtype)));
}

nb::object to_python(Array array) {
  nb::object result = checked(PyArray_NewFromDescr(&PyArray_Type, new_descriptor(array.dtype()),
                                                   array.rank(), array.shape().data(), nullptr,
                                                   array.data(), NPY_ARRAY_CARRAY, nullptr));
  nb::capsule owner(new Array(std::move(array)),
                    [](void* owned) noexcept { delete static_cast<Array*>(owned); });
  if (PyArray_SetBaseObject(as_numpy(result), owner.release().ptr()) < 0) throw nb::python_error();
  return result;
}

Array Loans::input(nb::handle value, const ValueInfo& declared) {
  if (!PyArray_Check(value.ptr())) {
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
  Array array = PyArray_ISCARRAY_RO(as_numpy(value)) ? borrow(value, declared.dtype)
                                                     : dense_copy(value, declared.dtype);
  if (declared.dtype == DType::boolean) array = with_plain_booleans(array);
  return array;
}

Array Loans::output(nb::handle value, const ValueInfo& declared) {
  const auto what = [&] { return fmt::format("the buffer for output {:?}", declared.name); };
  if (!PyArray_Check(value.ptr())) refuse_type(value, what(), "a NumPy array");
  // Where the model declares no type, the run checks the buffer's.
  const std::optional<DType> dtype = declared.declares_dtype ? declared.dtype : dtype_held(value);
  if (!dtype) refuse("{} has type {}, which no output has", what(), dtype_label(value));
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
