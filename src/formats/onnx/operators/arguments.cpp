#include "formats/onnx/operators/arguments.h"

#include "core/shapes.h"
#include "formats/onnx/element_types.h"

namespace tercel::onnx {
namespace {

Array single_value(const Call& call, int input) {
  const Tensor& x = call.input(input);
  require(x.size() == 1, "operand {} must have one element, not the shape {}", input, x.shape());
  return call.read(x);
}

}  // namespace

std::optional<Integers> optional_list(const Call& call, std::string_view attribute, int input) {
  if (call.has_input(input)) return call.integers(input);
  const auto* found = call.find_attribute<Integers>(attribute);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

Integers list(const Call& call, std::string_view attribute, int input) {
  std::optional<Integers> found = optional_list(call, attribute, input);
  if (!found) fail(ErrorCode::invalid_model, "\"{}\" is missing", attribute);
  return *std::move(found);
}

int64_t integer_input(const Call& call, int input) {
  return single_value(call, input).to_integers()[0];
}

double number_input(const Call& call, int input) {
  return single_value(call, input).to_doubles()[0];
}

Axes distinct_axes(const Integers& axes, int rank) {
  Axes resolved;
  for (const int64_t axis : axes) {
    require(std::ranges::count(resolved, resolve_axis(axis, rank)) == 0, "axis {} is listed twice",
            axis);
    resolved.push_back(resolve_axis(axis, rank));
  }
  return resolved;
}

int axis_of(const Call& call, const Tensor& x, int64_t fallback) {
  return resolve_axis(call.integer("axis", fallback), x.rank());
}

DType type_attribute(const Call& call, std::string_view name, DType fallback) {
  const auto* code = call.find_attribute<int64_t>(name);
  return code != nullptr ? dtype_from_code(*code) : fallback;
}

}  // namespace tercel::onnx
