#include "tercel/analysis.h"

#include <algorithm>

#include "core/boundary.h"
#include "core/fail.h"
#include "program/tracer.h"
#include "runtime/arguments.h"
#include "runtime/row_proof.h"

namespace tercel {
namespace {

std::optional<TracedModel> trace(const Model& model, std::span<const Shape> shapes) {
  const Program& program = model.state()->program;
  require(shapes.size() == program.inputs.size(),
          "there are {} shapes, but the model has {} inputs", shapes.size(), program.inputs.size());
  TracedModel traced;
  for (size_t i = 0; i < shapes.size(); ++i)
    traced.inputs.push_back(placeholder(program.inputs[i].dtype, shapes[i]));
  const LazyValues inputs(traced.inputs.begin(), traced.inputs.end());
  check_inputs(program, inputs);
  if (!model.state()->refusal.empty()) return std::nullopt;
  try {
    for (const LazyValue& output : Tracer(program).run(program.body, inputs)) {
      const auto* map = std::get_if<LazyMap>(&output);
      const Tensor* x = map != nullptr ? &map->values : std::get_if<Tensor>(&output);
      if (x == nullptr) return std::nullopt;
      traced.outputs.push_back(*x);
    }
  } catch (const NeedsRun&) {
    return std::nullopt;
  }
  return traced;
}

}  // namespace

std::optional<std::vector<TensorType>> output_types(const Model& model,
                                                    std::span<const Shape> shapes) {
  const auto traced = at_boundary([&] { return trace(model, shapes); });
  if (!traced) return std::nullopt;
  std::vector<TensorType> types;
  for (const Tensor& x : traced->outputs) types.push_back({x.dtype(), x.shape()});
  return types;
}

std::optional<std::string> obstacle_to_batching(const Model& model, std::span<const Shape> shapes) {
  return at_boundary([&]() -> std::optional<std::string> {
    const Program& program = model.state()->program;
    if (!program.state.empty()) return "it has state";
    if (!model.state()->refusal.empty()) return "only a plug-in can read it";
    const int64_t rows = shapes.empty() || shapes[0].empty() ? 0 : shapes[0][0];
    require(rows >= 2, "a batch has at least 2 rows, not {}", rows);
    std::vector<Shape> row_shapes(shapes.begin(), shapes.end());
    for (Shape& shape : row_shapes) {
      require(!shape.empty() && shape[0] == rows, "the shape {} lacks the {} rows", shape, rows);
      shape[0] = 1;
    }
    const std::optional<TracedModel> batch = trace(model, shapes);
    const std::optional<TracedModel> row = trace(model, row_shapes);
    if (!batch || !row) return "it has a loop, random numbers, or steps that its values steer";

    for (size_t i = 0; i < batch->outputs.size(); ++i) {
      Shape stacked = row->outputs[i].shape();
      const bool has_one_row = !stacked.empty() && std::exchange(stacked[0], rows) == 1;
      if (!has_one_row || stacked != batch->outputs[i].shape()) {
        return fmt::format("output {:?} has no row for each row of the inputs",
                           program.outputs[i].name);
      }
    }
    return obstacle_between(*batch, *row, rows);
  });
}

const std::map<std::string, std::string>& carried_state(const Model& model) {
  return model.state()->program.state;
}

}  // namespace tercel
