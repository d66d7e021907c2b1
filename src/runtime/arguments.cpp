#include "runtime/arguments.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "program/description.h"

namespace tercel {
namespace {

std::string list_inputs(const Program& program) {
  return program.inputs.empty() ? "no inputs" : list_label(program.inputs);
}

void check_none_missing(const Program& program, std::span<const Array> inputs,
                        std::span<const Feedback> feedback) {
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if ((i < inputs.size() && inputs[i].has_value()) || feeds_input(feedback, i)) continue;
    fail(ErrorCode::bad_input, "input {:?} is missing; the model takes {}", program.inputs[i].name,
         list_inputs(program));
  }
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

size_t input_position(const Model::State& model, const std::string& name) {
  const auto found = model.input_positions.find(name);
  if (found == model.input_positions.end()) {
    fail(ErrorCode::bad_input, "there is no input {:?}; the model takes {}", name,
         list_inputs(model.program));
  }
  return found->second;
}

bool fits(const Shape& shape, const ValueInfo& info) {
  return !info.shape ||
         std::ranges::equal(shape, *info.shape, [](int64_t extent, const Dimension& axis) {
           return axis.extent.value_or(extent) == extent;
         });
}

std::vector<Array> arrange_inputs(const Model::State& model, const NamedArrays& inputs,
                                  std::span<const Feedback> feedback) {
  std::vector<Array> arranged(model.program.inputs.size());
  for (const auto& [name, array] : inputs) {
    const size_t position = input_position(model, name);
    if (position >= arranged.size()) arranged.resize(position + 1);
    require(!arranged[position].has_value(), "input {:?} is given twice", name);
    arranged[position] = array;
  }
  check_none_missing(model.program, arranged, feedback);
  return arranged;
}

void check_inputs(const Program& program, std::span<const Array> inputs,
                  std::span<const Feedback> feedback) {
  if (inputs.size() > program.body.inputs.size()) {
    fail(ErrorCode::bad_input, "{} inputs were given, but the model takes {}", inputs.size(),
         list_inputs(program));
  }
  check_none_missing(program, inputs, feedback);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Array& array = inputs[i];
    const ValueInfo& info = program.input(i);
    if (!array.has_value()) continue;
    require(array.dtype() == info.dtype, "input {:?} has type {}, but the model takes {}",
            info.name, array.dtype(), info.dtype);
    if (!fits(array.shape(), info)) {
      fail(ErrorCode::bad_input, "input {:?} has shape {}, but the model takes {}", info.name,
           array.shape(), shape_label(info));
    }
  }
}

std::string axis_conflict(const Program& program, std::span<const Tensor> inputs) {
  struct Use {
    int64_t extent;
    std::string_view input;
  };
  std::map<std::string_view, Use> first_uses;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueInfo& info = program.input(i);
    for (int axis = 0; info.shape && inputs[i] && axis < inputs[i].rank(); ++axis) {
      const std::string& name = (*info.shape)[axis].name;
      const Use use{inputs[i].shape()[axis], info.name};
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
