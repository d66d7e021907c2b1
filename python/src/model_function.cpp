#include "model_function.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "cancel.h"
#include "gil.h"
#include "shared_object.h"
#include "tensor.h"

namespace tercel::python {
namespace {

using namespace nb::literals;

constexpr const char* call_doc = R"(The outputs as a dict of lazy tensors.

`grad` follows them to the inputs and to the weights. Any `weights` stand in for the model's own.
Loops are unrolled, and what steers the model is computed now.)";

NamedTensors tensors_or_none(nb::handle mapping, std::string_view what) {
  return mapping.is_none() ? NamedTensors() : as_named_tensors(mapping, what);
}

struct PythonOperator {
  SharedObject function;

  std::vector<Tensor> operator()(std::span<const Tensor> inputs,
                                 const Attributes& attributes) const {
    const HeldGil gil;
    nb::dict keywords;
    for (const auto& [name, value] : attributes)
      keywords[to_python(name)] = nb::cast(value, nb::rv_policy::copy);
    const nb::object results = call_back(*function, nb::tuple(to_python(inputs)), keywords);
    return is_tensor(results) ? std::vector{handle_of(results)}
                              : as_tensors(results, "an operator's results");
  }
};

}  // namespace

LoadOptions as_load_options(nb::handle operators) {
  LoadOptions options;
  if (operators.is_none()) return options;
  for (const auto [name, function] : as_dict(operators, "operators")) {
    if (!PyCallable_Check(function.ptr())) refuse_type(function, "an operator", "a function");
    options.operators[as_string(name, "an operator's name")] = PythonOperator{share(function)};
  }
  return options;
}

nb::dict operators_in(const LoadOptions& options) {
  nb::dict operators;
  for (const auto& [name, function] : options.operators) {
    const auto* own = function.target<PythonOperator>();
    if (own == nullptr) refuse("its operator {:?} is not written in Python", name);
    operators[to_python(name)] = *own->function;
  }
  return operators;
}

void bind_model_function(nb::class_<Model>& model) {
  model
      .def_prop_ro(
          "weights", [](const Model& self) { return to_python(self.weights()); },
          "The tensors that training would change, as a dict by name.")
      .def(
          "with_weights",
          [](const Model& self, nb::handle weights) {
            const NamedTensors named = tensors_or_none(weights, "weights");
            return without_gil([&] { return self.with_weights(named); });
          },
          "weights"_a, "A model with these in place of its weights of the same names.")
      .def(
          "__call__",
          [](const Model& self, nb::handle inputs, nb::handle weights) {
            const NamedTensors named_inputs = tensors_or_none(inputs, "inputs");
            const NamedTensors named_weights = tensors_or_none(weights, "weights");
            const CancelScope scope(as_cancel_options());
            return to_python(without_gil([&] { return self(named_inputs, named_weights); }));
          },
          "inputs"_a, "weights"_a = nb::none(), call_doc);
}

}  // namespace tercel::python
