#include "runtime/feedback.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/labels.h"
#include "program/declarations.h"
#include "program/description.h"
#include "runtime/arguments.h"

namespace tercel {
namespace {

bool may_agree(const ValueInfo& output, const ValueInfo& input) {
  if (output.declares_dtype && output.dtype != input.dtype) return false;
  return !output.shape || !input.shape ||
         std::ranges::equal(*output.shape, *input.shape, [](const auto& a, const auto& b) {
           return !a.extent || !b.extent || a.extent == b.extent;
         });
}

[[noreturn]] void refuse_link(const Program& program, const Feedback& link, std::string_view type) {
  const ValueInfo& input = program.input(link.input);
  fail(ErrorCode::bad_input, "output {:?} is {}, so it cannot feed input {:?}, which takes {}",
       program.outputs[link.output].name, type, input.name, type_label(input));
}

/// The extent of the first axis of that name among the inputs that are not state.
std::optional<int64_t> extent_named(std::string_view name, const Program& program,
                                    std::span<const Feedback> feedback,
                                    std::span<const Array> given) {
  for (size_t i = 0; i < given.size() && !name.empty(); ++i) {
    const auto& axes = program.input(i).shape;
    if (!axes || !given[i].has_value() || feeds_input(feedback, i)) continue;
    const auto found = std::ranges::find(*axes, name, &Dimension::name);
    if (found != axes->end()) return given[i].shape()[found - axes->begin()];
  }
  return std::nullopt;
}

}  // namespace

std::vector<Feedback> resolve_feedback(const Model::State& model,
                                       std::map<std::string, std::string> state) {
  state.insert(model.program.state.begin(), model.program.state.end());
  const std::vector<ValueInfo>& outputs = model.program.outputs;
  std::vector<Feedback> feedback;
  for (const auto& [output_name, input_name] : state) {
    const auto output = std::ranges::find(outputs, output_name, &ValueInfo::name);
    if (output == outputs.end()) {
      fail(ErrorCode::bad_input,
           "state maps outputs to inputs, but there is no output {:?}; the model gives {}",
           output_name, list_label(outputs));
    }
    const Feedback link{static_cast<size_t>(output - outputs.begin()),
                        input_position(model, input_name)};
    require(!feeds_input(feedback, link.input), "two outputs feed input {:?}", input_name);
    if (!may_agree(*output, model.program.input(link.input))) {
      refuse_link(model.program, link, type_label(*output));
    }
    feedback.push_back(link);
  }
  std::ranges::sort(feedback, {}, &Feedback::input);
  return feedback;
}

bool is_fed_by_output(std::span<const Feedback> feedback, size_t output) {
  return std::ranges::find(feedback, output, &Feedback::output) != feedback.end();
}

bool feeds_input(std::span<const Feedback> feedback, size_t input) {
  return std::ranges::find(feedback, input, &Feedback::input) != feedback.end();
}

void check_next_state(const Program& program, const Feedback& link, const Tensor& output) {
  const ValueInfo& input = program.input(link.input);
  if (output.dtype() != input.dtype || !fits(output.shape(), input)) {
    refuse_link(program, link, type_label(output));
  }
}

StartingShape::StartingShape(const Program& program, std::span<const Feedback> feedback,
                             size_t input, std::span<const Array> given)
    : info_(&program.input(input)) {
  if (!info_->shape) refuse("its axes are not declared");
  for (const Dimension& axis : info_->shape.value()) {
    const std::optional<int64_t> extent =
        axis.extent ? axis.extent : extent_named(axis.name, program, feedback, given);
    if (!extent) {
      if (is_empty()) refuse("more than one of its axes is open");
      growing_axis_ = shape_.size();
    }
    shape_.push_back(extent.value_or(0));
  }
}

void StartingShape::confirm(const Shape& next) const {
  for (int axis = 0; axis < shape_.size(); ++axis) {
    if ((next[axis] != shape_[axis]) == (axis == growing_axis_)) continue;
    refuse(fmt::format("starting from {} gives {}", shape_, next));
  }
}

void StartingShape::refuse(std::string_view reason) const {
  fail(ErrorCode::bad_input,
       "give state input {:?} ({}) in the first run, since Tercel cannot tell how it starts: {}",
       info_->name, type_label(*info_), reason);
}

}  // namespace tercel
