#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include "arrays.h"
#include "shared_object.h"
#include "tercel/creation.h"
#include "tercel/device.h"

namespace tercel::python {
namespace {

using namespace nb::literals;
using Foreign = nb::ndarray<nb::ro>;

/// DLPack's `DLDataTypeCode`.
struct TypeCode {
  DType dtype;
  uint8_t code;

  nb::dlpack::dtype described() const {
    return {code, static_cast<uint8_t>(8 * size_of(dtype)), 1};
  }
};

// clang-format off
constexpr auto type_codes = std::to_array<TypeCode>({
    {DType::i8, 0}, {DType::i16, 0}, {DType::i32, 0}, {DType::i64, 0},
    {DType::u8, 1}, {DType::u16, 1}, {DType::u32, 1}, {DType::u64, 1},
    {DType::f16, 2}, {DType::f32, 2}, {DType::f64, 2}, {DType::bf16, 4}, {DType::boolean, 6},
    {DType::f8e4m3fn, 10}, {DType::f8e4m3fnuz, 11}, {DType::f8e5m2, 12}, {DType::f8e5m2fnuz, 13},
    {DType::f8e8m0, 14},
});
// clang-format on

template <class... Traits>
nb::object exported(const Array& array, nb::dlpack::dtype dtype) {
  const PerAxis<size_t> shape(array.shape().begin(), array.shape().end());
  return nb::ndarray<nb::array_api, Traits...>(array.data(), shape.size(), shape.data(),
                                               owning(array), nullptr, dtype,
                                               nb::device::cpu::value)
      .cast(nb::rv_policy::reference);
}

/// A NumPy array over the same memory. NumPy takes no DLPack types but its own, so it gets bits.
nb::object numpy_view(const Foreign& foreign, DType dtype) {
  const PerAxis<size_t> shape(foreign.shape_ptr(), foreign.shape_ptr() + foreign.ndim());
  const nb::ndarray<nb::numpy, nb::ro> bits(foreign.data(), shape.size(), shape.data(),
                                            owning(foreign), foreign.stride_ptr(),
                                            {1, foreign.dtype().bits, 1});
  return nb::cast(bits, nb::rv_policy::reference).attr("view")(to_python(dtype));
}

}  // namespace

nb::tuple dlpack_host() { return nb::make_tuple(nb::device::cpu::value, 0); }

nb::object to_dlpack(const Tensor& x, nb::handle stream, nb::handle max_version, nb::handle device,
                     nb::handle copy) {
  if (!stream.is_none() || !(device.is_none() || device.equal(dlpack_host()))) {
    throw nb::buffer_error("a tensor is exported in the host's memory, which has no streams");
  }
  if (copy.is(Py_False) && device_of(x) != "cpu") {
    throw nb::buffer_error("a tensor on a GPU is exported as a copy in the host's memory");
  }
  const auto* type = std::ranges::find(type_codes, x.dtype(), &TypeCode::dtype);
  if (type == type_codes.end()) throw nb::buffer_error("DLPack cannot hold this type");
  const Array elements = own_elements(x);
  const nb::object array = copy.is(Py_False) ? exported<nb::ro>(elements, type->described())
                                             : exported<>(elements.clone(), type->described());
  return array.attr("__dlpack__")("max_version"_a = max_version);
}

Tensor from_dlpack(nb::handle source, nb::handle device, nb::handle copy) {
  if (is_tensor(source)) return as_tensor(source, "x", std::nullopt, device);
  Foreign foreign;
  if (!nb::try_cast(source, foreign, false) || !foreign.is_valid()) {
    // Lets the object give its own reason, if it has one.
    if (nb::hasattr(source, "__dlpack__")) source.attr("__dlpack__")();
    refuse_type(source, "x", "an object that exports DLPack");
  }
  const auto* type = std::ranges::find(type_codes, foreign.dtype(), &TypeCode::described);
  if (type == type_codes.end()) {
    refuse("Tercel lacks DLPack's type {} of {} bits", foreign.dtype().code, foreign.dtype().bits);
  }
  if (foreign.device_type() != nb::device::cpu::value) {
    throw Error(ErrorCode::no_device, "from_dlpack takes only arrays in the host's memory");
  }
  const Shape shape(foreign.shape_ptr(), foreign.shape_ptr() + foreign.ndim());
  if (foreign.size() == 0) return zeros(type->dtype, shape, as_device(device));
  const nb::object view = numpy_view(foreign, type->dtype);
  if (!copy.is(Py_False)) return as_tensor(view, "x", std::nullopt, device);

  if (find_device(as_device(device)).name != "cpu") {
    throw nb::buffer_error("an array in the host's memory reaches a GPU only as a copy");
  }
  const nb::object flags = view.attr("flags");
  if (!flags.attr("c_contiguous").is(Py_True) || !flags.attr("aligned").is(Py_True)) {
    throw nb::buffer_error("only an aligned, C-contiguous array can be shared without a copy");
  }
  const Array shared = Array::borrow(type->dtype, shape, foreign.data(), share(view));
  return adopt(well_formed(shared), as_device(device));
}

}  // namespace tercel::python
