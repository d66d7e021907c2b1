// Operators that make tensors out of little or nothing.

#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"
#include "ops/indexing.h"

namespace tercel::onnx {
namespace {

// The parser has turned `value_ints` and its like into `value`.
Tensor constant_value(const Call& call) {
  if (const auto* value = call.find_attribute<Tensor>("value")) return *value;
  fail(ErrorCode::unsupported, "a constant that is not a dense tensor of numbers is not supported");
}

Tensor constant_of_shape(const Call& call) {
  const auto* value = call.find_attribute<Tensor>("value");
  return broadcast_to(value != nullptr ? reshape(*value, {}) : scalar(DType::f32, 0),
                      Shape(call.integers(0)));
}

Tensor eye_like(const Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() == 2, "an identity matrix cannot have the shape {}", x.shape());
  const Tensor diagonal = list_constant<int64_t>({call.integer("k", 0)});
  return cast(equal(ops::positions(x, 1) - ops::positions(x, 0), diagonal),
              type_attribute(call, "dtype", x.dtype()));
}

Tensor one_hot(const Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const int64_t depth = integer_input(call, 1);
  Tensor indices = cast(call.input(0), DType::i64);
  if (call.version() >= 11) indices = where(less(indices, 0), indices + depth, indices);
  const Tensor values = reshape(call.input(2), {2});
  return ops::one_hot(indices, depth, axis, ops::select(values, 0, 1), ops::select(values, 0, 0));
}

}  // namespace

Family source_operators() {
  return {
      {"Constant", constant_value}, {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},        {"OneHot", one_hot},
      {"Range", range_between},
  };
}

}  // namespace tercel::onnx
