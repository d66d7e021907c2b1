#pragma once

// Tensors, and the arguments that describe them, to and from Python. `what` names the value in the
// error. `tercel.Tensor` is `nb::class_<Tensor>`, so nanobind's own casters work on it too.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercel/array_api.h"
#include "tercel/model.h"
#include "values.h"

namespace tercel::python {

/// A new `tercel.Tensor`, or None for no tensor.
nb::object to_python(Tensor tensor);
nb::list to_python(std::span<const Tensor> tensors);
nb::dict to_python(const NamedTensors& named);

bool is_tensor(nb::handle value);
/// An `nn.Parameter`, which stands for its present value wherever a tensor is taken.
bool is_parameter(nb::handle value);

/// The handle inside a `tercel.Tensor`. Assigning to it rebinds that object.
Tensor& handle_of(nb::handle object);

/// The tensor's own elements, on its device. Other Python threads run while they are computed.
Array own_elements(Tensor tensor);
/// Those, or a copy of them if they are not on the host.
Array computed(const Tensor& tensor);

/// From a tensor, or as a copy of a NumPy array, a number or nested lists of numbers.
Tensor as_tensor(nb::handle value, std::string_view what);
/// The same, in a chosen type and on a chosen device. Without one, a tensor stays where it is.
Tensor as_tensor(nb::handle value, std::string_view what, std::optional<DType> dtype,
                 nb::handle device);
/// None gives no tensor.
Tensor as_optional_tensor(nb::handle value, std::string_view what);
std::vector<Tensor> as_tensors(nb::handle values, std::string_view what);
NamedTensors as_named_tensors(nb::handle mapping, std::string_view what);

/// From Python's and NumPy's scalars, and from nothing else.
std::optional<xp::Number> number_in(nb::handle value);
/// A number stays one, and anything else goes through `as_tensor`.
xp::Term as_term(nb::handle value, std::string_view what);

std::optional<int64_t> as_optional_integer(nb::handle value, std::string_view what);
xp::Number as_number(nb::handle value, std::string_view what);
double as_double(nb::handle value, std::string_view what);
/// From whatever `numpy.dtype` takes.
DType as_dtype(nb::handle value);
std::optional<DType> as_optional_dtype(nb::handle value);
/// From an int or a sequence of them.
Shape as_shape(nb::handle value, std::string_view what);
Axes as_axes(nb::handle value, std::string_view what);
/// None stands for all axes.
xp::AnyAxes as_any_axes(nb::handle value);
/// From a name or a `DeviceInfo`. None gives "cpu".
std::string as_device(nb::handle value);

nb::tuple to_python(const Shape& shape);

}  // namespace tercel::python
