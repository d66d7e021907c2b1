#include "runtime/carried_state.h"

#include <algorithm>

#include "core/fail.h"
#include "reference/reference.h"
#include "runtime/arguments.h"
#include "runtime/growth.h"
#include "runtime/values.h"

namespace tercel {

CarriedState::Turn::~Turn() {
  state_.arrays_.clear();
  state_.shapes_.clear();
  state_.results_.clear();
}

Arguments CarriedState::Turn::complete(std::span<const Array> given) {
  check_inputs(program(), given, feedback());
  std::vector<Array>& arrays = state_.arrays_;
  arrays.assign(given.begin(), given.end());
  arrays.resize(program().body.inputs.size());
  for (size_t i = 0; i < feedback().size(); ++i) {
    const size_t input = feedback()[i].input;
    const Entry& entry = state_.entries_[i];
    Array& array = arrays[input];
    const bool continues = !array.has_value() && entry.buffer.has_value();
    if (continues) array = entry.buffer;
    // An optional input starts from the model's own value.
    if (!array.has_value() && input < program().inputs.size()) {
      starts_.push_back({i, StartingShape(program(), feedback(), input, given)});
      array = Array::zeros(program().input(input).dtype, starts_.back().shape.shape());
    }
    state_.shapes_.push_back(continues ? entry.shape : array.shape());
  }
  return arguments();
}

std::shared_ptr<const Specialization> CarriedState::Turn::specialize() {
  try {
    return state_.planner_.specialize(arguments());
  } catch (const Error& error) {
    const auto empty = std::ranges::find_if(starts_, &StartingShape::is_empty, &Start::shape);
    if (empty == starts_.end() || error.code() != ErrorCode::bad_input) throw;
    empty->shape.refuse(fmt::format("starting empty fails: {}", error.what()));
  }
}

std::span<Array> CarriedState::Turn::add_buffers(const Specialization& specialization,
                                                 std::span<const Array> outputs) {
  state_.results_.assign(outputs.begin(), outputs.end());
  for (size_t i = 0; i < feedback().size(); ++i) {
    const auto [output, input] = feedback()[i];
    require(!outputs[output].has_value(), "output {:?} is state, so it takes no array",
            program().outputs[output].name);
    if (!specialization.plan) continue;
    if (specialization.next_states[i].in_place) {
      state_.results_[output] = state_.arrays_[input];
    } else if (specialization.outputs[output].describes(state_.entries_[i].spare)) {
      state_.results_[output] = state_.entries_[i].spare;
    } else {
      const Specialization::Form& form = specialization.outputs[output];
      state_.results_[output] =
          form.allocate(memory_for(state_.planner_.home(), form.dtype, form.shape));
    }
  }
  return state_.results_;
}

void CarriedState::Turn::commit(const Specialization& specialization, std::span<Array> outputs) {
  std::vector<Array>& results = state_.results_;
  const auto next_shape = [&](size_t i) {
    return specialization.plan ? specialization.next_states[i].shape
                               : results[feedback()[i].output].shape();
  };
  for (const Start& start : starts_) start.shape.confirm(next_shape(start.entry));

  for (size_t i = 0; i < feedback().size(); ++i) {
    Entry& entry = state_.entries_[i];
    entry.shape = next_shape(i);
    Array next = std::exchange(results[feedback()[i].output], {});
    const bool trades =
        start_of(next) != start_of(entry.buffer) && next.shape() == entry.buffer.shape();
    entry.spare = trades ? std::move(entry.buffer) : Array();
    entry.buffer = std::move(next);
  }
  std::ranges::move(results, outputs.begin());
}

NamedArrays CarriedState::Turn::values() const {
  NamedArrays values;
  for (size_t i = 0; i < feedback().size(); ++i) {
    const auto& [buffer, shape, spare] = state_.entries_[i];
    if (!buffer.has_value()) continue;
    values.emplace_back(program().input(feedback()[i].input).name,
                        shape == buffer.shape()
                            ? buffer.clone()
                            : reference::evaluate(filled_part(data(buffer.on_host()), shape)));
  }
  return values;
}

void CarriedState::Turn::assign(const NamedArrays& values) {
  for (size_t i = 0; i < feedback().size(); ++i) {
    const ValueInfo& info = program().input(feedback()[i].input);
    const auto found = std::ranges::find(values, info.name, &NamedArrays::value_type::first);
    if (found == values.end()) continue;
    const Array& array = found->second;
    check_tensor(info, array.dtype(), array.shape());
    gpu::Device* holder = memory_for(state_.planner_.home(), array.dtype(), array.shape());
    state_.entries_[i] = {copy_on(holder, array), array.shape()};
  }
}

void CarriedState::Turn::copy_to(CarriedState& other) const {
  for (size_t i = 0; i < feedback().size(); ++i) {
    const Entry& entry = state_.entries_[i];
    if (entry.buffer.has_value())
      other.entries_[i] = {copy_on(holder_of(entry.buffer), entry.buffer), entry.shape};
  }
}

void CarriedState::Turn::reset() { std::ranges::fill(state_.entries_, Entry()); }

}  // namespace tercel
