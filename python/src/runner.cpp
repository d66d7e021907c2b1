#include "runner.h"

#include <algorithm>

#include "gil.h"
#include "tercel/model.h"

namespace tercel::python {
namespace {

std::vector<nb::str> interned_names(const std::vector<ValueInfo>& values) {
  std::vector<nb::str> names;
  names.reserve(values.size());
  for (const ValueInfo& value : values) {
    PyObject* name = to_python(value.name).release().ptr();
    PyUnicode_InternInPlace(&name);
    names.push_back(nb::steal<nb::str>(name));
  }
  return names;
}

/// Null if there is none.
nb::handle entry(nb::handle dict, const nb::str& name) {
  return PyDict_GetItem(dict.ptr(), name.ptr());
}

/// Takes the entries for `declared` out of `given`.
void take_inputs(nb::dict& given, const std::vector<ValueInfo>& declared, Loans& loans,
                 NamedArrays& arrays) {
  for (const ValueInfo& info : declared) {
    const nb::str name = to_python(info.name);
    if (const nb::handle value = entry(given, name)) {
      arrays.emplace_back(info.name, loans.input(value, info));
      nb::del(given[name]);
    }
  }
}

std::string quoted_names(const std::vector<ValueInfo>& values) {
  std::string list;
  for (const ValueInfo& value : values) {
    list += fmt::format("{}{:?}", list.empty() ? "" : ", ", value.name);
  }
  return list;
}

}  // namespace

Runner::Runner(Session session)
    : session_(std::move(session)),
      input_names_(interned_names(session_.model().inputs())),
      output_names_(interned_names(session_.model().outputs())) {}

nb::dict Runner::run(nb::handle inputs, nb::handle out) const {
  Loans loans;
  const std::vector<Array> arguments = positional(inputs, loans);
  std::vector<Array> outputs(output_names_.size());
  const nb::object buffers = out.is_none() ? nb::object() : as_dict(out, "out");
  if (buffers) lend_buffers(nb::borrow<nb::dict>(buffers), loans, outputs);

  without_gil([&] { session_.run(arguments, outputs); });

  nb::dict results;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].has_value()) continue;  // it is state
    const nb::handle buffer = buffers ? entry(buffers, output_names_[i]) : nb::handle();
    results[output_names_[i]] = buffer ? nb::borrow(buffer) : to_python(std::move(outputs[i]));
  }
  return results;
}

NamedArrays Runner::named(nb::handle inputs, Loans& loans) const {
  nb::dict given = as_dict(inputs, "inputs");
  NamedArrays arrays;
  take_inputs(given, session_.model().inputs(), loans, arrays);
  take_inputs(given, session_.model().optional_inputs(), loans, arrays);
  // The session refuses the rest, and says which names it knows.
  for (const nb::handle name : given.keys()) {
    arrays.emplace_back(as_string(name, "an input's name"), Array());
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
  return session_.arrange(named(inputs, loans));
}

void Runner::lend_buffers(const nb::dict& buffers, Loans& loans,
                          std::vector<Array>& outputs) const {
  const std::vector<ValueInfo>& declared = session_.model().outputs();
  for (const auto [name, buffer] : buffers) {
    const auto found = std::ranges::find_if(
        output_names_, [&](const nb::str& known) { return known.is(name) || known.equal(name); });
    if (found == output_names_.end()) {
      refuse("out has a buffer for {:?}, but the model's outputs are {}",
             as_string(name, "an output's name"), quoted_names(declared));
    }
    const auto position = found - output_names_.begin();
    outputs[position] = loans.output(buffer, declared[position]);
  }
}

}  // namespace tercel::python
