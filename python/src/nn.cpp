// Parameters and modules. A module's attributes that are either of those live in the C++ object.

#include "nn.h"

#include <nanobind/stl/shared_ptr.h>

namespace tercel::python {
namespace {

using namespace nb::literals;
using nn::Module;

constexpr const char* parameter_doc = R"(A place for a tensor that is replaced as training goes.

It can stand wherever a function takes a tensor. A compiled function reads it anew at each call.)";

constexpr const char* module_doc = R"(A layer or a network. A subclass defines `forward`.

Attributes that are given a `Parameter` or a `Module` become its parts. Reading a parameter's
attribute gives its present value, as a tensor.)";

bool is_part(Any value) { return nb::isinstance<Module>(value) || nb::isinstance<Variable>(value); }

std::shared_ptr<Module> child_of(const Module& module, std::string_view name) {
  for (const auto& [child_name, child] : module.children()) {
    if (child_name == name) return child;
  }
  return nullptr;
}

nb::object get_attribute(Any self, const nb::str& name) {
  if (nb::inst_ready(self)) {
    const auto& module = nb::cast<const Module&>(self);
    if (const auto variable = module.find(name.c_str())) return to_python(variable->get());
    if (const auto child = child_of(module, name.c_str())) return nb::cast(child);
  }
  const std::string message =
      fmt::format("'{}' object has no attribute '{}'", nb::inst_name(self).c_str(), name.c_str());
  throw nb::attribute_error(message.c_str());
}

// Parts in a plain container would be left out of training without a word.
void refuse_hidden_parts(const std::string& name, Any value) {
  const bool is_dict = nb::isinstance<nb::dict>(value);
  if (!is_dict && !is_list(value)) return;
  for (const Any item : is_dict ? value.attr("values")() : nb::borrow(value)) {
    if (is_part(item)) {
      refuse("the parts in {} would not be found: put them in a module, such as a Sequential",
             name);
    }
  }
}

void set_plain_attribute(Any self, const nb::str& name, Any value) {
  if (PyObject_GenericSetAttr(self.ptr(), name.ptr(), value.ptr()) != 0) throw nb::python_error();
}

void set_attribute(Any self, const nb::str& key, Any value) {
  if (!nb::inst_ready(self)) refuse("a module has to call super().__init__() first");
  auto& module = nb::cast<Module&>(self);
  const std::string name = key.c_str();
  if (is_part(value)) {
    if (nb::isinstance<Module>(value)) {
      module.add_module(name, nb::cast<std::shared_ptr<Module>>(value));
    } else {
      module.add_parameter(name, nb::cast<Variable>(value));
    }
    self.attr("__dict__").attr("pop")(key, nb::none());
  } else if (module.has_buffer(name)) {
    module.find(name)->set(as_tensor(value, name));
  } else if (!value.is_none() && (module.find(name) || child_of(module, name))) {
    refuse_type(value, name, "a Parameter, such as other.parameter(name), a Module or None");
  } else {
    refuse_hidden_parts(name, value);
    module.remove(name);
    set_plain_attribute(self, key, value);
  }
}

void delete_attribute(Any self, const nb::str& name) {
  auto& module = nb::cast<Module&>(self);
  if (module.find(name.c_str()) || child_of(module, name.c_str())) {
    module.remove(name.c_str());
  } else {
    set_plain_attribute(self, name, {});
  }
}

template <class T>
nb::dict dict_of(const nn::Named<T>& entries) {
  nb::dict dict;
  for (const auto& [name, value] : entries)
    dict[to_python(name)] = nb::cast(value, nb::rv_policy::copy);
  return dict;
}

nb::list list_of(const nb::dict& dict) { return dict.values(); }

Variable parameter_of(const Module& module, Any name) {
  const std::string wanted = as_string(name, "name");
  if (const auto own = module.find(wanted); own && !module.has_buffer(wanted)) return *own;
  for (const auto& [found, variable] : module.named_parameters()) {
    if (found == wanted) return variable;
  }
  refuse("the module has no parameter \"{}\"", wanted);
}

template <class Holder>
nb::object move_to(Any self, Any device) {
  nb::cast<const Holder&>(self).move_to(as_device(device));
  return nb::borrow(self);
}

nb::object train(Any self, Any mode) {
  nb::cast<Module&>(self).train(as_bool(mode, "mode"));
  return nb::borrow(self);
}

}  // namespace

void bind_module(nb::module_& module) {
  nb::class_<Variable>(module, "Parameter", nb::is_final(), parameter_doc)
      .def(
          "__init__",
          [](Variable* self, Any value) { new (self) Variable(as_tensor(value, "value")); },
          "value"_a)
      .def_prop_rw(
          "value", [](const Variable& self) { return to_python(self.get()); },
          [](const Variable& self, Any value) { self.set(as_tensor(value, "value")); })
      .def_prop_ro("device", [](const Variable& self) { return to_python(self.device()); })
      .def("to_device", move_to<Variable>, "device"_a, "Takes it to a device, and gives itself.")
      .def_prop_ro("shape", [](const Variable& self) { return to_python(self.get().shape()); })
      .def_prop_ro("size", [](const Variable& self) { return self.get().size(); });

  nb::class_<Module>(module, "Module", nb::dynamic_attr(), module_doc)
      .def(nb::init<>())
      .def("__getattr__", get_attribute)
      .def("__setattr__", set_attribute, nb::arg(), nb::arg().none())
      .def("__delattr__", delete_attribute)
      .def("__call__",
           [](Any self, const nb::args& args, const nb::kwargs& kwargs) {
             return self.attr("forward")(*args, **kwargs);
           })
      .def("forward", [](const Module& self, Any x) { return to_python(self(as_tensor(x, "x"))); })
      .def(
          "register_buffer",
          [](Module& self, Any name, Any value) {
            self.add_buffer(as_string(name, "name"), Variable(as_tensor(value, "value")));
          },
          "name"_a, "value"_a, "Adds a tensor that is part of the state, but is not trained.")
      .def("parameter", parameter_of, "name"_a, "The `Parameter` itself, as for tying weights.")
      .def("parameters",
           [](const Module& self) { return list_of(dict_of(self.named_parameters())); })
      .def("named_parameters", [](const Module& self) { return dict_of(self.named_parameters()); })
      .def("named_buffers", [](const Module& self) { return dict_of(self.named_buffers()); })
      .def("children", [](const Module& self) { return list_of(dict_of(self.children())); })
      .def("named_children", [](const Module& self) { return dict_of(self.children()); })
      .def("state_dict", [](const Module& self) { return to_python(self.state()); })
      .def(
          "load_state_dict",
          [](const Module& self, Any state, Any strict) {
            self.load_state(as_named_tensors(state, "the state"), as_bool(strict, "strict"));
          },
          "state"_a, "strict"_a = true)
      .def("to_device", move_to<Module>, "device"_a,
           "Takes the parameters and buffers to a device, and gives the module. An optimizer's "
           "state follows.")
      .def("train", train, "mode"_a = true)
      .def("eval", [](Any self) { return train(self, Py_False); })
      .def_prop_ro("training", &Module::is_training);
}

void bind_nn() {
  auto nn = nb::borrow<nb::module_>(PyImport_AddModule("tercel._nn"));
  bind_module(nn);
  bind_layers(nn);
  bind_nn_functions(nn);
  auto optim = nb::borrow<nb::module_>(PyImport_AddModule("tercel._optim"));
  bind_optimizers(optim);
}

}  // namespace tercel::python
