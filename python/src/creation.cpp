// New tensors, and their types.

#include "tercel/creation.h"

#include "arrays.h"
#include "bindings.h"
#include "define.h"
#include "dlpack.h"
#include "tercel/device.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* tensor_doc = R"(A tensor with a copy of `data`.

That is a NumPy array, a tensor, a number or nested lists of those. Python's floats become float32,
and its ints int64. Without `device`, a tensor stays where it is and anything else is on the CPU.)";

DType float_type(Any dtype) { return as_optional_dtype(dtype).value_or(DType::f32); }

DType type_of(Any value) { return is_tensor(value) ? handle_of(value).dtype() : as_dtype(value); }

uint64_t as_seed(Any value) {
  const xp::Number seed = as_number(value, "seed");
  if (const auto* large = std::get_if<uint64_t>(&seed)) return *large;
  return as_integer(value, "seed");
}

Generator as_generator(Any value) {
  if (value.is_none()) return default_generator();
  if (!nb::isinstance<Generator>(value)) refuse_type(value, "generator", "a tercel.Generator");
  return nb::cast<Generator>(value);
}

nb::object tensor_of(Any data, Any dtype, Any device) {
  return to_python(as_tensor(data, "data", as_optional_dtype(dtype), device));
}

nb::object asarray(Any data, Any dtype, Any device, Any copy) {
  const bool keeps_type = is_tensor(data) && (dtype.is_none() || type_of(data) == as_dtype(dtype));
  const bool is_unchanged =
      keeps_type &&
      (device.is_none() || find_device(as_device(device)).name == device_of(handle_of(data)));
  if (is_unchanged && !copy.is(Py_True)) return nb::borrow(data);
  if (copy.is(Py_False)) {
    throw nb::value_error("asarray has to copy this; from_dlpack(x, copy=False) shares memory");
  }
  return tensor_of(data, dtype, device);
}

nb::object full_like(Any x, const xp::Number& fill, Any dtype, Any device) {
  const Tensor model = as_tensor(x, "x");
  return to_python(xp::full(model.shape(), fill, as_optional_dtype(dtype).value_or(model.dtype()),
                            device.is_none() ? std::string(device_of(model)) : as_device(device)));
}

nb::object range(Any start, Any stop, Any step, Any dtype, Any device) {
  const xp::Number first = as_number(start, "start");
  return to_python(xp::arange(
      stop.is_none() ? xp::Number{0} : first, stop.is_none() ? first : as_number(stop, "stop"),
      as_number(step, "step"), as_optional_dtype(dtype), as_device(device)));
}

nb::object result_type(const nb::args& values) {
  std::optional<DType> result;
  std::vector<xp::Number> numbers;
  for (const Any value : values) {
    if (const std::optional<xp::Number> number = number_in(value)) {
      numbers.push_back(*number);
    } else {
      result = xp::result_type(result.value_or(type_of(value)), type_of(value));
    }
  }
  if (!result) refuse("result_type needs at least one tensor or type");
  for (const xp::Number& number : numbers) result = xp::result_type(*result, number);
  return to_python(*result);
}

/// Binds a function whose last arguments are the keywords `dtype` and `device`.
template <class Function, class... Arguments>
void define(nb::module_& module, const char* name, const char* doc, Function function,
            const Arguments&... arguments) {
  module.def(name, function, arguments..., "dtype"_a = nb::none(), "device"_a = nb::none(), doc);
}

void bind_filled(nb::module_& module, const std::string& name, int value) {
  const std::string doc = fmt::format("A tensor in which each element is {}.", value);
  define(
      module, name.c_str(), doc.c_str(),
      [value](Any shape, Any dtype, Any device) {
        return to_python(
            full(float_type(dtype), as_shape(shape, "shape"), value, as_device(device)));
      },
      "shape"_a, nb::kw_only());
  define(
      module, (name + "_like").c_str(), doc.c_str(),
      [value](Any x, Any dtype, Any device) { return full_like(x, value, dtype, device); },
      nb::arg(), nb::kw_only());
}

void bind_random(nb::module_& module) {
  nb::class_<Generator>(module, "Generator", nb::is_final(),
                        "A stream of random numbers that is the same on every device.")
      .def(
          "__init__", [](Generator* self, Any seed) { new (self) Generator(as_seed(seed)); },
          "seed"_a)
      .def(
          "seed", [](const Generator& self, Any seed) { self.seed(as_seed(seed)); }, "seed"_a,
          "Starts over.");
  module.def(
      "seed", [](Any seed) { default_generator().seed(as_seed(seed)); }, "seed"_a,
      "Starts the process's own generator over.");
  define(
      module, "uniform", "Random floats in [low, high).",
      [](Any shape, Any low, Any high, Any generator, Any dtype, Any device) {
        return to_python(uniform(float_type(dtype), as_shape(shape, "shape"), as_double(low, "low"),
                                 as_double(high, "high"), as_generator(generator),
                                 as_device(device)));
      },
      "shape"_a, "low"_a = 0.0, "high"_a = 1.0, nb::kw_only(), "generator"_a = nb::none());
  define(
      module, "randn", "Normal floats with mean 0 and variance 1.",
      [](Any shape, Any generator, Any dtype, Any device) {
        return to_python(randn(float_type(dtype), as_shape(shape, "shape"), as_generator(generator),
                               as_device(device)));
      },
      "shape"_a, nb::kw_only(), "generator"_a = nb::none());
}

}  // namespace

void bind_creation(nb::module_& module) {
  define(module, "tensor", tensor_doc, tensor_of, "data"_a.none(), nb::kw_only());
  module.def("asarray", asarray, nb::arg().none(), nb::kw_only(), "dtype"_a = nb::none(),
             "device"_a = nb::none(), "copy"_a = nb::none(),
             "As `tensor`, but a tensor that needs no change is returned itself.");
  module.def("from_dlpack", from_dlpack, nb::arg().none(), nb::kw_only(), "device"_a = nb::none(),
             "copy"_a = nb::none(),
             "A copy of another library's array. With copy=False it shares the memory, which must "
             "not change from then on.");
  bind_filled(module, "zeros", 0);
  bind_filled(module, "empty", 0);
  bind_filled(module, "ones", 1);
  define(
      module, "full", "A tensor in which each element is `fill_value`.",
      [](Any shape, Any fill, Any dtype, Any device) {
        return to_python(xp::full(as_shape(shape, "shape"), as_number(fill, "fill_value"),
                                  as_optional_dtype(dtype), as_device(device)));
      },
      "shape"_a, "fill_value"_a, nb::kw_only());
  define(
      module, "full_like", "A tensor in which each element is `fill_value`.",
      [](Any x, Any fill, Any dtype, Any device) {
        return full_like(x, as_number(fill, "fill_value"), dtype, device);
      },
      nb::arg(), "fill_value"_a, nb::kw_only());
  define(module, "arange", "start, start + step, ..., up to and without `stop`.", range, nb::arg(),
         "stop"_a = nb::none(), "step"_a = 1, nb::kw_only());
  define(
      module, "linspace", "`num` evenly spaced numbers.",
      [](Any start, Any stop, Any count, Any endpoint, Any dtype, Any device) {
        return to_python(xp::linspace(as_double(start, "start"), as_double(stop, "stop"),
                                      as_integer(count, "num"), float_type(dtype),
                                      as_bool(endpoint, "endpoint"), as_device(device)));
      },
      nb::arg(), nb::arg(), "num"_a, nb::kw_only(), "endpoint"_a = true);
  define(
      module, "eye", "Ones where the column is the row plus `k`.",
      [](Any rows, Any columns, Any diagonal, Any dtype, Any device) {
        return to_python(eye(float_type(dtype), as_integer(rows, "n_rows"),
                             as_integer(columns.is_none() ? rows : columns, "n_cols"),
                             as_integer(diagonal, "k"), as_device(device)));
      },
      nb::arg(), nb::arg() = nb::none(), nb::kw_only(), "k"_a = 0);
  bind_random(module);

  module.def(
      "astype",
      [](Any x, Any dtype, Any copy, Any device) {
        return asarray(is_tensor(x) ? nb::borrow(x) : to_python(as_tensor(x, "x")), dtype, device,
                       as_bool(copy, "copy") ? copy : nb::none());
      },
      nb::arg(), nb::arg(), nb::kw_only(), "copy"_a = true, "device"_a = nb::none(),
      "`x` in another type. Floats saturate on the way to integers, and integers wrap.");
  module.def("result_type", result_type, "The type that operands like these are promoted to.");
  module.def(
      "can_cast", [](Any from, Any to) { return xp::can_cast(type_of(from), as_dtype(to)); },
      "Whether the second type is of the first's kind, and holds all its values.");
}

}  // namespace tercel::python
