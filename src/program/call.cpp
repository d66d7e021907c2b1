#include "program/call.h"

#include <array>

#include "core/fail.h"
#include "core/fork_delay.h"
#include "graph/node.h"
#include "program/interpreter.h"
#include "tercel/cancel.h"

namespace tercel {
namespace {

bool is_filled(const std::vector<Slot>& slots, int index) {
  return index >= 0 && index < std::ssize(slots) && slots[index] != left_out;
}

void expect_input_count(const Region& region, const LazyValues& inputs) {
  if (inputs.size() != region.inputs.size()) {
    fail(ErrorCode::invalid_model, "its graph should take {} inputs, not {}", inputs.size(),
         region.inputs.size());
  }
}

}  // namespace

int Call::version() const { return step_.version; }
int Call::input_count() const { return static_cast<int>(step_.inputs.size()); }
int Call::output_count() const { return static_cast<int>(step_.outputs.size()); }
bool Call::has_input(int index) const { return is_filled(step_.inputs, index); }
bool Call::wants_output(int index) const { return is_filled(step_.outputs, index); }

const LazyValue& Call::value(int index) const {
  if (!has_input(index)) fail(ErrorCode::invalid_model, "its input {} is missing", index);
  return interpreter_.operand(step_.inputs[index]);
}

Tensor Call::optional_input(int index) const { return has_input(index) ? input(index) : Tensor(); }

std::vector<Tensor> Call::inputs() const {
  std::vector<Tensor> all;
  all.reserve(step_.inputs.size());
  for (int index = 0; index < input_count(); ++index) all.push_back(input(index));
  return all;
}

Array Call::read(const Tensor& x) const { return interpreter_.read(x); }

Array Call::compute(const Tensor& x) const {
  if (x && !is_constant(x)) run_each_time();
  return read(x);
}

Tensor Call::result(Array array) const { return interpreter_.result(std::move(array)); }
void Call::run_each_time() const { interpreter_.run_each_time(); }
uint64_t Call::draw() const { return interpreter_.draw(); }
bool Call::keeps_history() const { return interpreter_.keeps_history(); }
int Call::threads() const { return interpreter_.threads(); }

LazyValues Call::run(const Region& region, LazyValues inputs) const {
  expect_input_count(region, inputs);
  return interpreter_.run(region, std::move(inputs));
}

LazyValues Call::run_round(const Region& region, LazyValues inputs) const {
  expect_input_count(region, inputs);
  CancelScope::check_in_loop();
  return interpreter_.run_round(region, std::move(inputs));
}

const void* Call::kept(const std::function<std::shared_ptr<const void>()>& make) const {
  const ForkSafeLock lock(step_.kept->mutex);
  if (!step_.kept->value) step_.kept->value = make();
  return step_.kept->value.get();
}

const Attribute* Call::find(std::string_view name) const {
  for (const auto& [key, value] : step_.attributes) {
    if (key == name) return &value;
  }
  return nullptr;
}

void Call::fail_on_attribute(std::string_view name, bool present) const {
  if (!present) fail(ErrorCode::invalid_model, "its attribute {:?} is missing", name);
  // In the order of Attribute.
  static constexpr auto types = std::to_array<std::string_view>(
      {"an integer", "a float", "a string", "a tensor", "a list of integers", "a list of floats",
       "a list of strings", "a graph"});
  fail(ErrorCode::invalid_model, "its attribute {:?} cannot be {}", name,
       types.at(find(name)->index()));
}

}  // namespace tercel
