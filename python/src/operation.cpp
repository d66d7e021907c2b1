// Users' operations, with their functions in Python.

#include "tercel/operation.h"

#include <algorithm>

#include "arrays.h"
#include "bindings.h"
#include "define.h"
#include "gil.h"
#include "shared_object.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* operation_doc = R"(A user's own operation on tensors, which runs in any mode.

shape_rule(*types): the result's `TensorType` from the operands', or a tuple for several results.
cpu(*arrays): the result, or a tuple of them, from NumPy arrays. It runs when its result is needed.
gradient(seed, result, *operands): the gradient at each operand, or None, from that at the result.
    With several results, `seed` and `result` are tuples.
opencl, cuda: statements for those devices, which run once for each `i` below the size of the first
    result, such as "out0[i] = in0[i] * in1[i % in1_size];". Without them, `cpu` runs on copies.)";

nb::object one_or_tuple(std::span<const Tensor> tensors) {
  return tensors.size() == 1 ? to_python(tensors[0]) : nb::tuple(to_python(tensors));
}

SharedObject as_function(Any value, std::string_view what) {
  if (!PyCallable_Check(value.ptr())) refuse_type(value, what, "a function");
  return share(value);
}

std::string described(DType dtype, const Shape& shape) {
  return fmt::format("{} {}", name_of(dtype), to_string(shape));
}

std::vector<TensorType> call_shape_rule(Any rule, std::span<const TensorType> operands) {
  const HeldGil gil;
  nb::list types;
  for (const TensorType& type : operands) types.append(nb::cast(type, nb::rv_policy::copy));
  std::vector<TensorType> results;
  for (const Any type : one_or_many(call_back(rule, nb::tuple(types)))) {
    if (!nb::isinstance<TensorType>(type))
      refuse_type(type, "a shape rule's value", "a TensorType");
    results.push_back(nb::cast<TensorType>(type));
  }
  return results;
}

void call_cpu(Any function, const std::string& name, std::span<const Array> operands,
              std::span<const Array> results) {
  const HeldGil gil;
  // The function or a traceback may keep its arguments, so it cannot be lent a plan's memory.
  nb::list copies;
  for (const Array& operand : operands) copies.append(to_python(operand.clone()));
  const nb::tuple values = one_or_many(call_back(function, nb::tuple(copies)));
  if (values.size() != results.size()) {
    refuse("{} gave {} results, but its shape rule says {}", name, values.size(), results.size());
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Array& result = results[i];
    const Array value = copy_of_numbers(values[i], std::nullopt, "the result of " + name);
    if (value.dtype() != result.dtype() || value.shape() != result.shape()) {
      refuse("{} gave {}, but its shape rule says {}", name,
             described(value.dtype(), value.shape()), described(result.dtype(), result.shape()));
    }
    std::ranges::copy(value.bytes(), result.data());
  }
}

std::vector<Tensor> call_gradient(Any function, std::span<const Tensor> operands,
                                  std::span<const Tensor> results, std::span<const Tensor> seeds) {
  const HeldGil gil;
  std::vector<Tensor> gradients;
  nb::list arguments = to_python(operands);
  arguments.insert(0, one_or_tuple(results));
  arguments.insert(0, one_or_tuple(seeds));
  for (const Any value : one_or_many(call_back(function, nb::tuple(arguments)))) {
    gradients.push_back(as_optional_tensor(value, "a gradient"));
  }
  return gradients;
}

void construct(Operation* self, Any name, Any shape_rule, Any cpu, Any gradient, Any opencl,
               Any cuda) {
  OperationDefinition definition;
  definition.name = as_string(name, "name");
  definition.shape_rule = [rule = as_function(shape_rule, "shape_rule")](auto operands) {
    return call_shape_rule(*rule, operands);
  };
  definition.cpu = [function = as_function(cpu, "cpu"), name = definition.name](auto... arrays) {
    call_cpu(*function, name, arrays...);
  };
  if (!gradient.is_none()) {
    definition.gradient = [function = as_function(gradient, "gradient")](auto... tensors) {
      return call_gradient(*function, tensors...);
    };
  }
  if (!opencl.is_none()) definition.opencl = as_string(opencl, "opencl");
  if (!cuda.is_none()) definition.cuda = as_string(cuda, "cuda");
  new (self) Operation(std::move(definition));
}

}  // namespace

void bind_operation(nb::module_& module) {
  nb::class_<TensorType>(module, "TensorType", nb::is_final(), "A type of elements, and a shape.")
      .def(
          "__init__",
          [](TensorType* self, Any dtype, Any shape) {
            new (self) TensorType{as_dtype(dtype), as_shape(shape, "shape")};
          },
          "dtype"_a, "shape"_a)
      .def_prop_ro("dtype", [](const TensorType& type) { return to_python(type.dtype); })
      .def_prop_ro("shape", [](const TensorType& type) { return to_python(type.shape); })
      .def("__repr__", [](const TensorType& type) {
        return to_python(fmt::format("<tercel.TensorType {}>", described(type.dtype, type.shape)));
      });

  nb::class_<Operation>(module, "Operation", nb::is_final(), operation_doc)
      .def("__init__", construct, "name"_a, "shape_rule"_a.none(), "cpu"_a.none(),
           "gradient"_a = nb::none(), nb::kw_only(), "opencl"_a = nb::none(), "cuda"_a = nb::none())
      .def_prop_ro("name", [](const Operation& self) { return to_python(self.definition().name); })
      .def("__call__", [](const Operation& self, const nb::args& operands) {
        return one_or_tuple(self(as_tensors(operands, "an operand")));
      });
}

}  // namespace tercel::python
