#include "runner.h"

#include <algorithm>

#include "containers.h"
#include "forks.h"
#include "program/declarations.h"
#include "tensor.h"
#include "tercel/creation.h"
#include "tercel/model.h"

namespace tercel::python {
namespace {

void intern_names(const std::vector<ValueInfo>& values, std::vector<nb::str>& names) {
  for (const ValueInfo& value : values) {
    PyObject* name = to_python(value.name).release().ptr();
    PyUnicode_InternInPlace(&name);
    names.push_back(nb::steal<nb::str>(name));
  }
}

/// Null if there is none.
nb::handle entry(nb::handle dict, nb::handle name) {
  return PyDict_GetItem(dict.ptr(), name.ptr());
}

std::string quoted_names(const std::vector<ValueInfo>& values) {
  std::string list;
  for (const ValueInfo& value : values) {
    list += fmt::format("{}{:?}", list.empty() ? "" : ", ", value.name);
  }
  return list;
}

}  // namespace

Runner::Runner(Session session) : session_(std::move(session)) {
  const Model& model = session_.model();
  intern_names(model.inputs(), input_names_);
  intern_names(model.optional_inputs(), input_names_);
  intern_names(model.outputs(), output_names_);
  for (size_t i = output_names_.size(); i-- > 0;) output_positions_[output_names_[i]] = i;
  declares_containers_ = !has_only_tensors(model);
  may_give_containers_ = !std::ranges::all_of(model.outputs(), &ValueInfo::declares_dtype);
}

nb::dict Runner::run(nb::handle inputs, nb::handle out, nb::handle only) const {
  Selection wanted;
  if (!only.is_none()) {
    wanted.resize(output_names_.size());
    for (const nb::handle name : as_tuple(only, "only")) {
      wanted[output_position(name, "the run asks for")] = true;
    }
  }
  if (declares_containers_ && !out.is_none()) {
    refuse("out is only for a model whose inputs and outputs are all tensors");
  }
  const bool by_values = declares_containers_ || (may_give_containers_ && out.is_none());
  return by_values ? run_values(inputs, wanted) : run_tensors(inputs, out, wanted);
}

nb::dict Runner::run_tensors(nb::handle inputs, nb::handle out, const Selection& wanted) const {
  Loans loans;
  const std::vector<Array> arguments = positional(inputs, loans);
  std::vector<Array> outputs(output_names_.size());
  const nb::object buffers = out.is_none() ? nb::object() : as_dict(out, "out");
  if (buffers) {
    for (const auto [name, buffer] : nb::borrow<nb::dict>(buffers)) {
      const size_t i = output_position(name, "out has a buffer for");
      outputs[i] = loans.output(buffer, session_.model().outputs()[i]);
    }
  }

  in_session([&] { session_.run(arguments, outputs); });

  nb::dict results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool is_state = !outputs[i].has_value();
    const nb::handle buffer = buffers ? entry(buffers, output_names_[i]) : nb::handle();
    if (buffer && is_tensor(buffer)) handle_of(buffer) = adopt(outputs[i], outputs[i].device());
    if (is_state || (!wanted.empty() && !wanted[i])) continue;
    results[output_names_[i]] = buffer ? nb::borrow(buffer) : to_python(std::move(outputs[i]));
  }
  return results;
}

nb::dict Runner::run_values(nb::handle inputs, const Selection& wanted) const {
  Loans loans;
  const NamedValues arguments = named_values(inputs, loans);
  NamedValues outputs = in_session([&] { return session_.run_values(arguments); });

  nb::dict results;
  size_t i = 0;
  for (auto& [name, value] : outputs) {
    while (session_.model().outputs().at(i).name != name) ++i;  // those between are state
    if (wanted.empty() || wanted[i]) results[output_names_[i]] = to_python(std::move(value));
    ++i;
  }
  return results;
}

NamedValues Runner::named_values(nb::handle inputs, Loans& loans) const {
  nb::dict given = as_dict(inputs, "inputs");
  NamedValues values;
  auto name = input_names_.begin();
  for (const auto* declared : {&session_.model().inputs(), &session_.model().optional_inputs()}) {
    for (const ValueInfo& info : *declared) {
      if (const nb::handle value = entry(given, *name)) {
        values.emplace_back(info.name, as_value(value, info, loans));
        nb::del(given[*name]);
      }
      ++name;
    }
  }
  // The session refuses the rest, and says which names it knows.
  for (const auto [unknown, value] : given) {
    values.emplace_back(as_string(unknown, "an input's name"), Array());
  }
  return values;
}

NamedArrays Runner::named_arrays(nb::handle inputs, Loans& loans) const {
  NamedArrays arrays;
  for (auto& [name, value] : named_values(inputs, loans)) {
    auto* array = std::get_if<Array>(&value);
    if (!array) refuse("only `run` takes input {:?}, since it is not a tensor", name);
    arrays.emplace_back(std::move(name), std::move(*array));
  }
  return arrays;
}

std::vector<Array> Runner::positional(nb::handle inputs, Loans& loans) const {
  // The usual call gives just the required inputs, and needs no names in C++.
  const std::vector<ValueInfo>& declared = session_.model().inputs();
  if (PyDict_CheckExact(inputs.ptr()) && PyDict_GET_SIZE(inputs.ptr()) == std::ssize(declared)) {
    std::vector<Array> arrays;
    arrays.reserve(declared.size());
    for (size_t i = 0; i < declared.size(); ++i) {
      const nb::object value = nb::borrow(entry(inputs, input_names_[i]));
      if (!value) break;
      arrays.push_back(loans.input(value, declared[i]));
    }
    if (arrays.size() == declared.size()) return arrays;
  }
  return session_.arrange(named_arrays(inputs, loans));
}

size_t Runner::output_position(nb::handle name, std::string_view mention) const {
  const nb::handle position = entry(output_positions_, name);
  if (!position) {
    refuse("{} {:?}, but the model's outputs are {}", mention, as_string(name, "an output's name"),
           quoted_names(session_.model().outputs()));
  }
  return nb::cast<size_t>(position);
}

}  // namespace tercel::python
