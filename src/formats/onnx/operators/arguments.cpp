#include "formats/onnx/operators/arguments.h"

#include "core/shapes.h"
#include "formats/onnx/element_types.h"

namespace tercel::onnx {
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

int axis_of(const Call& call, const Tensor& x, int64_t fallback) {
  return resolve_axis(call.integer("axis", fallback), x.rank());
}

DType type_attribute(const Call& call, std::string_view name, DType fallback) {
  const auto* code = call.find_attribute<int64_t>(name);
  return code != nullptr ? dtype_from_code(*code) : fallback;
}

}  // namespace tercel::onnx
