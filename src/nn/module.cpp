#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "graph/labels.h"
#include "tensor/tracing.h"
#include "tercel/nn.h"

namespace tercel::nn {
namespace {

template <class T>
auto position_of(T& list, std::string_view name) {
  return std::ranges::find_if(list, [&](const auto& entry) { return entry.first == name; });
}

/// In the place of an earlier one, so that the order stays.
template <class T>
void put(Named<T>& list, const std::string& name, T value) {
  if (const auto found = position_of(list, name); found != list.end()) {
    found->second = std::move(value);
  } else {
    list.emplace_back(name, std::move(value));
  }
}

Named<Variable> without_repeats(const Named<Variable>& all) {
  Named<Variable> distinct;
  for (const auto& entry : all) {
    const auto is_same = [&](const auto& other) { return other.second == entry.second; };
    if (std::ranges::none_of(distinct, is_same)) distinct.push_back(entry);
  }
  return distinct;
}

/// Such as `lacks "a", "b" and 7 more`, or nothing without any names.
std::string complaint(std::string_view verb, std::span<const std::string> names) {
  constexpr size_t most_shown = 5;
  if (names.empty()) return {};
  const auto shown = names.first(std::min(names.size(), most_shown));
  const size_t more = names.size() - shown.size();
  return fmt::format("{} \"{}\"{}", verb, fmt::join(shown, "\", \""),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

}  // namespace

Tensor Module::forward(const Tensor& /*x*/) const {
  fail(ErrorCode::bad_input, "this module does not define forward");
}

void Module::make_room(const std::string& name, const void* list) {
  require(!name.empty() && name.find('.') == std::string::npos,
          "a part of a module needs a name without dots, not \"{}\"", name);
  const auto erase_from = [&](auto& other) {
    if (&other != list)
      std::erase_if(other, [&](const auto& entry) { return entry.first == name; });
  };
  erase_from(parameters_);
  erase_from(buffers_);
  erase_from(children_);
}

Variable Module::add_parameter(const std::string& name, const Variable& variable) {
  require(is_float(variable.get().dtype()), "the parameter \"{}\" is {}, which cannot be trained",
          name, type_label(variable.get()));
  make_room(name, &parameters_);
  put(parameters_, name, variable);
  return variable;
}

Variable Module::add_buffer(const std::string& name, const Variable& variable) {
  make_room(name, &buffers_);
  put(buffers_, name, variable);
  return variable;
}

void Module::add_module(const std::string& name, std::shared_ptr<Module> module) {
  require(module != nullptr, "the module \"{}\" is missing", name);
  require(!module->holds(this), "the module \"{}\" cannot be a part of itself", name);
  make_room(name, &children_);
  put(children_, name, std::move(module));
}

void Module::remove(const std::string& name) { make_room(name, nullptr); }

bool Module::holds(const Module* module) const {
  return module == this || std::ranges::any_of(children_, [&](const auto& child) {
           return child.second->holds(module);
         });
}

std::optional<Variable> Module::find(std::string_view name) const {
  const Named<Variable>& list = has_buffer(name) ? buffers_ : parameters_;
  const auto found = position_of(list, name);
  return found != list.end() ? std::optional(found->second) : std::nullopt;
}

bool Module::has_buffer(std::string_view name) const {
  return position_of(buffers_, name) != buffers_.end();
}

Tensor Module::get(std::string_view name) const {
  const std::optional<Variable> variable = find(name);
  return variable ? variable->get() : Tensor();
}

void Module::collect(std::initializer_list<List> lists, const std::string& prefix,
                     Named<Variable>& found) const {
  for (const List list : lists) {
    for (const auto& [name, variable] : this->*list) found.emplace_back(prefix + name, variable);
  }
  for (const auto& [name, child] : children_) child->collect(lists, prefix + name + '.', found);
}

Named<Variable> Module::named_parameters() const {
  Named<Variable> all;
  collect({&Module::parameters_}, "", all);
  return without_repeats(all);
}

Named<Variable> Module::named_buffers() const {
  Named<Variable> all;
  collect({&Module::buffers_}, "", all);
  return without_repeats(all);
}

std::vector<Variable> Module::parameters() const {
  std::vector<Variable> variables;
  for (const auto& [name, variable] : named_parameters()) variables.push_back(variable);
  return variables;
}

NamedTensors Module::state() const {
  Named<Variable> all;
  collect({&Module::parameters_, &Module::buffers_}, "", all);
  NamedTensors values;
  for (const auto& [name, variable] : all) values.emplace_back(name, variable.get());
  return values;
}

void Module::load_state(const NamedTensors& state, bool strict) const {
  Named<Variable> all;
  collect({&Module::parameters_, &Module::buffers_}, "", all);
  std::map<std::string, Tensor> unused(state.begin(), state.end());
  std::vector<std::pair<Variable, Tensor>> changes;
  std::vector<std::string> missing;
  for (const auto& [name, variable] : all) {
    const auto given = unused.extract(name);
    if (!given) {
      missing.push_back(name);
      continue;
    }
    const Tensor& value = given.mapped();
    const Tensor old = variable.get();
    const bool converts = is_float(value.dtype()) && is_float(old.dtype());
    require(value.shape() == old.shape() && (converts || value.dtype() == old.dtype()),
            "\"{}\" is {} in the state, but has to be {}", name, type_label(value),
            type_label(old));
    changes.emplace_back(variable, value.dtype() == old.dtype() ? value : cast(value, old.dtype()));
  }
  std::vector<std::string> unknown;
  unknown.reserve(unused.size());
  for (const auto& [name, value] : unused) unknown.push_back(name);
  require(!strict || (missing.empty() && unknown.empty()), "the state {}{}{}",
          complaint("lacks", missing), missing.empty() || unknown.empty() ? "" : ", and ",
          complaint("has the unknown", unknown));
  for (const auto& [variable, value] : changes) variable.set(value);
}

void Module::move_to(std::string_view device) const {
  Named<Variable> all;
  collect({&Module::parameters_, &Module::buffers_}, "", all);
  for (const auto& [name, variable] : all) variable.move_to(device);
}

void Module::train(bool trains) {
  *is_training_ = trains;
  if (Tracing* tracing = Tracing::current()) tracing->write(is_training_, trains);
  for (const auto& [name, child] : children_) child->train(trains);
}

bool Module::is_training() const {
  if (Tracing* tracing = Tracing::current()) tracing->read(is_training_);
  return *is_training_;
}

Tensor Sequential::forward(const Tensor& x) const {
  Tensor y = x;
  for (const auto& [name, child] : children()) y = child->forward(y);
  return y;
}

}  // namespace tercel::nn
