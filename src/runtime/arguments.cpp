#include "runtime/arguments.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "program/declarations.h"
#include "program/description.h"

namespace tercel {
namespace {

std::string list_inputs(const Program& program) {
  return program.inputs.empty() ? "no inputs" : list_label(program.inputs);
}

bool is_given(const Array& array) { return array.has_value(); }
bool is_given(const Value& value) { return value.index() != 0; }
bool is_given(const LazyValue& value) { return !is_absent(value); }

template <class Inputs>
void check_count(const Program& program, const Inputs& inputs, std::span<const Feedback> feedback) {
  if (inputs.size() > program.body.inputs.size()) {
    fail(ErrorCode::bad_input, "{} inputs were given, but the model takes {}", inputs.size(),
         list_inputs(program));
  }
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const ValueInfo& info = program.inputs[i];
    if ((i < inputs.size() && is_given(inputs[i])) || info.may_be_absent ||
        feeds_input(feedback, i))
      continue;
    fail(ErrorCode::bad_input, "input {:?} is missing; the model takes {}", info.name,
         list_inputs(program));
  }
}

template <class T>
std::vector<T> arranged(const Model::State& model,
                        const std::vector<std::pair<std::string, T>>& inputs,
                        std::span<const Feedback> feedback) {
  std::vector<T> by_position(model.program.inputs.size());
  for (const auto& [name, value] : inputs) {
    const size_t position = input_position(model, name);
    if (position >= by_position.size()) by_position.resize(position + 1);
    require(!is_given(by_position[position]), "input {:?} is given twice", name);
    by_position[position] = value;
  }
  check_count(model.program, by_position, feedback);
  return by_position;
}

Shape shape_for_batch(const ValueInfo& info, std::optional<int64_t> batch) {
  const auto refuse = [&] {
    fail(ErrorCode::bad_input, "input {:?} has the open shape {}; give its extents in `shapes`",
         info.name, shape_label(info));
  };
  if (!info.shape) refuse();
  Shape shape;
  for (const Dimension& axis : info.shape.value()) {
    if (!axis.extent && !(batch && shape.empty())) refuse();
    shape.push_back(axis.extent.value_or(batch.value_or(0)));
  }
  return shape;
}

}  // namespace

size_t input_position(const Model::State& model, std::string_view name) {
  const auto found = model.input_positions.find(name);
  if (found == model.input_positions.end()) {
    fail(ErrorCode::bad_input, "there is no input {:?}; the model takes {}", name,
         list_inputs(model.program));
  }
  return found->second;
}

bool is_of_type(const LazyValue& value, const ValueInfo& info) {
  const auto has_dtype = [&](const Tensor& x) { return x.dtype() == info.dtype; };
  if (const auto* x = std::get_if<Tensor>(&value))
    return info.kind == ValueKind::tensor && has_dtype(*x);
  if (const auto* map = std::get_if<LazyMap>(&value)) {
    const int rank = map->values.rank();
    return ((info.kind == ValueKind::map && rank == 1) ||
            (info.kind == ValueKind::sequence_of_maps && rank == 2)) &&
           has_dtype(map->values) && map->keys.dtype() == info.key_dtype &&
           map->keys.shape() == Shape{map->values.extent(-1)};
  }
  if (is_absent(value)) return info.may_be_absent;
  return info.kind == ValueKind::sequence &&
         std::ranges::all_of(sequence_in(value).items(), has_dtype);
}

std::vector<Array> arrange_inputs(const Model::State& model, const NamedArrays& inputs,
                                  std::span<const Feedback> feedback) {
  return arranged(model, inputs, feedback);
}

std::vector<Value> arrange_inputs(const Model::State& model, const NamedValues& inputs,
                                  std::span<const Feedback> feedback) {
  return arranged(model, inputs, feedback);
}

LazyValues arrange_inputs(const Model::State& model, const NamedTensors& inputs) {
  return arranged<LazyValue>(model, {inputs.begin(), inputs.end()}, {});
}

void check_tensor(const ValueInfo& info, DType dtype, const Shape& shape) {
  if (info.kind != ValueKind::tensor) {
    fail(ErrorCode::bad_input, "input {:?} is a tensor, but the model takes a {}", info.name,
         type_label(info));
  }
  require(dtype == info.dtype, "input {:?} has type {}, but the model takes {}", info.name, dtype,
          info.dtype);
  if (!fits(shape, info)) {
    fail(ErrorCode::bad_input, "input {:?} has shape {}, but the model takes {}", info.name, shape,
         shape_label(info));
  }
}

void check_output(const ValueInfo& info, const Array& given, DType dtype, const Shape& shape) {
  require(given.dtype() == dtype && given.shape() == shape,
          "the array for output {:?} is {}{}, but the model gives {}{}", info.name, given.dtype(),
          given.shape(), dtype, shape);
}

void check_inputs(const Program& program, std::span<const Array> inputs,
                  std::span<const Feedback> feedback) {
  check_count(program, inputs, feedback);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_given(inputs[i])) check_tensor(program.input(i), inputs[i].dtype(), inputs[i].shape());
  }
}

void check_inputs(const Program& program, const LazyValues& inputs) {
  check_count(program, inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueInfo& info = program.input(i);
    if (const auto* x = std::get_if<Tensor>(&inputs[i])) {
      check_tensor(info, x->dtype(), x->shape());
    } else if (is_given(inputs[i]) && !is_of_type(inputs[i], info)) {
      fail(ErrorCode::bad_input, "input {:?} is {}, but the model takes {}", info.name,
           type_label(inputs[i]), type_label(info));
    }
  }
}

std::string axis_conflict(const Program& program, const LazyValues& inputs) {
  struct Use {
    int64_t extent;
    std::string_view input;
  };
  std::map<std::string_view, Use> first_uses;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueInfo& info = program.input(i);
    const auto* x = std::get_if<Tensor>(&inputs[i]);
    for (int axis = 0; info.shape && x != nullptr && axis < x->rank(); ++axis) {
      const std::string& name = (*info.shape)[axis].name;
      const Use use{x->shape()[axis], info.name};
      const Use& first = first_uses.try_emplace(name, use).first->second;
      if (name.empty() || first.extent == use.extent) continue;
      return fmt::format("the axis {:?} is {} in input {:?} but {} in input {:?}", name,
                         first.extent, first.input, use.extent, use.input);
    }
  }
  return {};
}

std::vector<Array> inputs_to_plan_for(const Model::State& model, const SessionOptions& options,
                                      std::span<const Feedback> feedback) {
  const int64_t batch = options.batch.value_or(1);
  require(batch >= 1, "batch must be at least 1, not {}", batch);
  NamedArrays inputs;
  for (const auto& [name, shape] : options.shapes) {
    const DType dtype = model.program.input(input_position(model, name)).dtype;
    inputs.emplace_back(name, Array::borrow(dtype, shape, nullptr));
  }
  for (const ValueInfo& info : model.program.inputs) {
    if (options.shapes.contains(info.name) ||
        feeds_input(feedback, input_position(model, info.name)))
      continue;
    const Shape shape = shape_for_batch(info, options.batch);
    inputs.emplace_back(info.name, Array::borrow(info.dtype, shape, nullptr));
  }
  return arrange_inputs(model, inputs, feedback);
}

}  // namespace tercel
