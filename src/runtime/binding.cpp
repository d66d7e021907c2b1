#include "tercel/binding.h"

#include <algorithm>
#include <cstring>

#include "core/boundary.h"
#include "core/fail.h"
#include "core/unused_bits.h"
#include "program/description.h"
#include "runtime/arguments.h"
#include "runtime/session_state.h"

namespace tercel {
namespace {

void check_position(size_t position, size_t count, std::string_view what) {
  require(position < count, "there is no {} {}, since the model has {}", what, position, count);
}

}  // namespace

Binding::Binding(Session session)
    : session_(std::move(session)),
      inputs_(session_.model().state()->program.body.inputs.size()),
      own_inputs_(inputs_.size()),
      outputs_(session_.model().outputs().size()),
      bound_outputs_(outputs_.size()),
      spare_outputs_(outputs_.size()) {}

size_t Binding::input_position(std::string_view name) const {
  return at_boundary([&] { return tercel::input_position(*session_.model().state(), name); });
}

size_t Binding::output_position(std::string_view name) const {
  const std::vector<ValueInfo>& outputs = session_.model().outputs();
  const auto found = std::ranges::find(outputs, name, &ValueInfo::name);
  if (found == outputs.end()) {
    fail(ErrorCode::bad_input, "there is no output {:?}; the model gives {}", name,
         list_label(outputs));
  }
  return found - outputs.begin();
}

void Binding::check_input(size_t position, DType dtype, const Shape& shape) const {
  check_position(position, inputs_.size(), "input");
  check_tensor(session_.model().state()->program.input(position), dtype, shape);
}

void Binding::set_input(size_t position, DType dtype, const Shape& shape,
                        std::span<const std::byte> elements) {
  at_boundary([&] {
    check_input(position, dtype, shape);
    require(dtype != DType::string, "strings are bound as an array, not copied as bytes");
    Array& own = own_inputs_[position];
    if (own.has_value() && own.shape() == shape && own.byte_size() == std::ssize(elements)) {
      // The elements may be its own, which `memmove` allows.
      if (!elements.empty()) std::memmove(own.data(), elements.data(), elements.size());
    } else {
      own = Array::copy_of(dtype, shape, elements);
    }
    clear_unused_bits(own);
    inputs_[position] = own;
  });
}

void Binding::bind_input(size_t position, Array array) {
  require(array.has_value(), "the array to bind holds no value");
  at_boundary([&] { check_input(position, array.dtype(), array.shape()); });
  inputs_[position] = std::move(array);
  own_inputs_[position] = {};
}

void Binding::bind_output(size_t position, Array array) {
  check_position(position, outputs_.size(), "output");
  require(array.has_value(), "the array to bind holds no value");
  const ValueInfo& info = session_.model().outputs()[position];
  if ((info.declares_dtype && info.dtype != array.dtype()) || array.dtype() == DType::string) {
    fail(ErrorCode::bad_input, "output {:?} is {}, and cannot be written into an array of {}",
         info.name, printable(type_label(info)), array.dtype());
  }
  bound_outputs_[position] = std::move(array);
  has_outputs_ = false;
}

const Array& Binding::input(size_t position) const {
  check_position(position, inputs_.size(), "input");
  return inputs_[position];
}

bool Binding::has_inputs() const {
  const std::vector<ValueInfo>& required = session_.model().inputs();
  for (size_t i = 0; i < required.size(); ++i) {
    if (!inputs_[i].has_value() && !required[i].may_be_absent &&
        !feeds_input(session_.state_->runner->feedback(), i))
      return false;
  }
  return true;
}

void Binding::run() {
  has_outputs_ = false;
  std::swap(outputs_, spare_outputs_);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (bound_outputs_[i].has_value()) spare_outputs_[i] = bound_outputs_[i];
    outputs_[i] = bound_outputs_[i];
  }
  session_.state_->run(inputs_, outputs_, spare_outputs_);
  std::ranges::fill(spare_outputs_, Array());
  has_outputs_ = true;
}

const Array& Binding::output(size_t position) const {
  check_position(position, outputs_.size(), "output");
  require(has_outputs_, "there are no outputs until a run has succeeded");
  return outputs_[position];
}

}  // namespace tercel
