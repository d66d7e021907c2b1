#include "program/description.h"

#include "core/fail.h"
#include "graph/dot.h"
#include "graph/labels.h"

namespace tercel {

std::string shape_label(const ValueInfo& info) {
  if (!info.shape) return "[...]";
  std::string label = "[";
  for (const Dimension& axis : *info.shape) {
    if (label.size() > 1) label += ", ";
    if (axis.extent) {
      label += std::to_string(*axis.extent);
    } else {
      label += axis.name.empty() ? "?" : axis.name;
    }
  }
  return label + "]";
}

std::string_view dtype_label(const ValueInfo& info) {
  return info.declares_dtype ? name_of(info.dtype) : "unknown";
}

std::string type_label(const ValueInfo& info) {
  const bool is_sequence =
      info.kind == ValueKind::sequence || info.kind == ValueKind::sequence_of_maps;
  const std::string item = info.kind == ValueKind::map || info.kind == ValueKind::sequence_of_maps
                               ? fmt::format("map from {} to {}", info.key_dtype, dtype_label(info))
                               : fmt::format("{}{}", dtype_label(info), shape_label(info));
  return fmt::format("{}{}{}", info.may_be_absent ? "optional " : "",
                     is_sequence ? "sequence of " : "", item);
}

std::string list_label(std::span<const ValueInfo> values) {
  std::string list;
  for (const ValueInfo& info : values) {
    list += fmt::format("{}{:?} ({})", list.empty() ? "" : ", ", info.name, type_label(info));
  }
  return list;
}

ModelSummary summarize(const Program& program) {
  ModelSummary summary{.format = program.format};
  const auto count_weight = [&](const Tensor& weight) {
    summary.weight_count += weight.size();
    summary.weight_bytes += byte_size(weight);
  };
  for (const LazyValue& constant : program.constants) {
    if (!is_absent(constant)) count_weight(tensor_in(constant));
  }
  for_each_step(program.body, [&](const Step& step) {
    ++summary.operators[step.operation];
    for (const auto& [name, attribute] : step.attributes) {
      const auto* tensor = std::get_if<Tensor>(&attribute);
      if (tensor != nullptr && is<kind::Constant>(*tensor)) count_weight(*tensor);
    }
  });
  return summary;
}

std::string to_dot(const Program& program) {
  using Role = DotWriter::Role;
  DotWriter dot;
  std::vector<int> box_of(program.constants.size(), -1);  // by slot; constants have none
  const auto connect = [&](Slot slot, int box) {
    if (slot != left_out && box_of[slot] >= 0) dot.arrow(box_of[slot], box);
  };

  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const ValueInfo& info = program.inputs[i];
    box_of[program.body.inputs[i]] = dot.box(Role::input, {info.name, type_label(info)});
  }
  for (const Step& step : program.body.steps) {
    if (step.outputs.empty()) continue;
    std::string weights;
    for (const Slot slot : step.inputs) {
      if (slot == left_out || is_absent(program.constants[slot])) continue;
      weights += (weights.empty() ? "" : ", ") + type_label(program.constants[slot]);
    }
    const int box = dot.box(Role::operation, {step.operation, step.name, weights});
    for (const Slot slot : step.inputs) connect(slot, box);
    for (const Slot slot : step.captures) connect(slot, box);
    for (const Slot slot : step.outputs) {
      if (slot != left_out) box_of[slot] = box;
    }
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const ValueInfo& info = program.outputs[i];
    connect(program.body.outputs[i], dot.box(Role::output, {info.name, type_label(info)}));
  }
  return dot.finish();
}

}  // namespace tercel
