#pragma once

// Arrays to and from NumPy, through its C API, which is several times faster than `nb::ndarray`.

#include <optional>
#include <vector>

#include "tercel/array.h"
#include "tercel/model.h"
#include "values.h"

namespace tercel::python {

/// Call it before anything else here.
void import_numpy();

/// A `numpy.dtype`.
nb::object to_python(DType dtype);

/// A writable `numpy.ndarray` that keeps the elements alive. Strings become `str` objects. An
/// array on a GPU becomes a `tercel.Tensor`.
nb::object to_python(Array array);

/// The same, but read-only.
nb::object read_only_view(Array array);

/// `array`, or a copy if it has bits set that its type does not use.
Array well_formed(const Array& array);

bool is_numpy_array(nb::handle value);
bool is_numpy_scalar(nb::handle value);

/// The type that `numpy.dtype(value)` stands for, if Tercel has it.
std::optional<DType> dtype_meant_by(nb::handle value);

/// A copy of whatever `numpy.asarray` takes, but for strings. `what` names it in the error.
Array copy_of_numbers(nb::handle value, std::optional<DType> dtype, std::string_view what);

/// Python's own numbers or strings, in row-major order.
nb::list elements_of(const Array& array);

/// An array with one axis, from Python's own numbers or strings. `what` names one of them.
Array array_of(const nb::list& elements, DType dtype, std::string_view what);

/// Lends NumPy's memory to the runtime. The arrays that it gives are valid while it lives.
class Loans {
 public:
  /// Borrows a well-formed array, and copies any other. A tensor on a GPU stays there.
  Array input(nb::handle value, const ValueInfo& declared);

  /// Borrows a well-formed array that is writable, and refuses any other. For a tensor on a GPU it
  /// gives `room_to_replace`.
  Array output(nb::handle value, const ValueInfo& declared);

 private:
  Array borrow(nb::handle value, DType dtype);

  std::vector<nb::object> lenders_;
};

}  // namespace tercel::python
