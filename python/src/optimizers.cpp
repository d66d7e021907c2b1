// An optimizer takes a list or a dict, and then keeps to that form. `_names` holds a dict's keys.

#include "tercel/optimizers.h"

#include "gil.h"
#include "nn.h"

namespace tercel::python {
namespace {

using namespace nb::literals;
using optim::Optimizer;

constexpr const char* optimizer_doc = R"(Moves parameters down their gradients.

It takes a list or a dict of `nn.Parameter`s, or of plain tensors such as an imported model's
weights, whose newest values are then in `parameters`.)";

bool is_mapping(Any value) { return nb::hasattr(value, "keys"); }

nb::list values_in(Any collection) {
  if (is_tensor(collection) || !nb::isinstance<nb::iterable>(collection)) {
    refuse_type(collection, "parameters or gradients", "a list or a dict");
  }
  return nb::list(is_mapping(collection) ? collection.attr("values")() : nb::borrow(collection));
}

nb::object names_in(Any collection) {
  return is_mapping(collection) ? nb::object(nb::list(collection.attr("keys")())) : nb::none();
}

nb::object in_form(Any names, std::span<const Tensor> tensors) {
  if (names.is_none()) return to_python(tensors);
  nb::dict dict;
  for (size_t i = 0; i < tensors.size(); ++i) dict[nb::object(names[i])] = to_python(tensors[i]);
  return dict;
}

std::vector<Tensor> as_gradients(const nb::list& values) {
  std::vector<Tensor> gradients;
  for (const Any value : values) gradients.push_back(as_optional_tensor(value, "a gradient"));
  return gradients;
}

template <class Kind, class Options>
void construct(nb::pointer_and_handle<Kind> self, Any parameters, const Options& options) {
  std::vector<Variable> variables;
  for (const Any value : values_in(parameters)) {
    variables.push_back(nb::isinstance<Variable>(value)
                            ? nb::cast<Variable>(value)
                            : Variable(as_tensor(value, "a parameter")));
  }
  self.h.attr("_names") = names_in(parameters);
  new (self.p) Kind(std::move(variables), options);
}

void step(nb::pointer_and_handle<Optimizer> self, Any given) {
  const nb::object names = self.h.attr("_names");
  nb::list values = values_in(given);
  if (is_mapping(given) && !names.is_none() && nb::len(names) == values.size()) {
    values.clear();
    for (const Any name : names) {
      if (!nb::cast<bool>(given.attr("__contains__")(name))) {
        refuse("the gradients lack {}", nb::repr(name).c_str());
      }
      values.append(given[name]);
    }
  }
  const std::vector<Tensor> gradients = as_gradients(values);
  without_gil([&] { self.p->step(gradients); });
}

template <class Kind>
void bind_adam(nb::module_& module, const char* name, double decay) {
  nb::class_<Kind, Optimizer>(module, name)
      .def(
          "__init__",
          [](nb::pointer_and_handle<Kind> self, Any parameters, Any lr, Any betas, Any eps,
             Any weight_decay) {
            const nb::tuple pair = as_tuple(betas, "betas");
            if (pair.size() != 2) refuse("betas must be two numbers, not {}", pair.size());
            construct(self, parameters,
                      optim::AdamOptions{as_double(lr, "lr"), as_double(pair[0], "a beta"),
                                         as_double(pair[1], "a beta"), as_double(eps, "eps"),
                                         as_double(weight_decay, "weight_decay")});
          },
          "parameters"_a, "lr"_a = 1e-3, "betas"_a = nb::make_tuple(0.9, 0.999), "eps"_a = 1e-8,
          "weight_decay"_a = decay);
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  nb::class_<Optimizer>(module, "Optimizer", nb::dynamic_attr(), optimizer_doc)
      .def_prop_ro("parameters",
                   [](nb::pointer_and_handle<Optimizer> self) {
                     return in_form(self.h.attr("_names"), self.p->parameters());
                   })
      .def_prop_rw(
          "lr", &Optimizer::learning_rate,
          [](const Optimizer& self, Any rate) { self.set_learning_rate(as_double(rate, "lr")); })
      .def("step", step, "gradients"_a, "Moves each parameter whose gradient is not None.")
      .def(
          "minimize",
          [](const Optimizer& self, Any loss) {
            const Tensor value = as_tensor(loss, "loss");
            return to_python(without_gil([&] { return self.minimize(value); }));
          },
          "loss"_a, "A step down the gradient of `loss`, which it computes too, and returns.")
      .def("state_dict", [](const Optimizer& self) { return to_python(self.state()); })
      .def(
          "load_state_dict",
          [](const Optimizer& self, Any state) {
            self.load_state(as_named_tensors(state, "the state"));
          },
          "state"_a);

  nb::class_<optim::SGD, Optimizer>(module, "SGD")
      .def(
          "__init__",
          [](nb::pointer_and_handle<optim::SGD> self, Any parameters, Any lr, Any momentum,
             Any weight_decay, Any nesterov) {
            construct(self, parameters,
                      optim::SgdOptions{as_double(lr, "lr"), as_double(momentum, "momentum"),
                                        as_double(weight_decay, "weight_decay"),
                                        as_bool(nesterov, "nesterov")});
          },
          "parameters"_a, "lr"_a = 1e-3, "momentum"_a = 0.0, nb::kw_only(), "weight_decay"_a = 0.0,
          "nesterov"_a = false);
  bind_adam<optim::Adam>(module, "Adam", 0);
  bind_adam<optim::AdamW>(module, "AdamW", 0.01);

  module.def(
      "clip_grad_norm",
      [](Any gradients, Any most) {
        return in_form(names_in(gradients),
                       optim::clip_gradient_norm(as_gradients(values_in(gradients)),
                                                 as_double(most, "max_norm")));
      },
      "gradients"_a, "max_norm"_a,
      "The gradients, scaled down if need be so that together they have at most that norm.");
}

}  // namespace tercel::python
