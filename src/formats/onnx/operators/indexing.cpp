#include "ops/indexing.h"
#include "core/shapes.h"
#include "formats/onnx/operators/arguments.h"
#include "formats/onnx/operators/families.h"
#include "ops/axes.h"

namespace tercel::onnx {
namespace {

Tensor gather(const Call& call) {
  return take(call.input(0), call.input(1), call.integer("axis", 0));
}

Tensor gather_elements(const Call& call) {
  return ops::take_along_axis(call.input(0), call.input(1), call.integer("axis", 0));
}

Tensor gather_nd(const Call& call) {
  return ops::take_points(call.input(0), call.input(1), call.integer("batch_dims", 0));
}

Merge merge_of(const Call& call) {
  return choice<Merge>(call, "reduction",
                       {{"none", Merge::replace},
                        {"add", Merge::add},
                        {"mul", Merge::multiply},
                        {"max", Merge::maximum},
                        {"min", Merge::minimum}});
}

Tensor scatter_elements(const Call& call) {
  return ops::scatter_along_axis(call.input(0), call.input(1), call.input(2),
                                 call.integer("axis", 0), merge_of(call));
}

Tensor scatter_nd(const Call& call) {
  return ops::scatter_points(call.input(0), call.input(1), call.input(2), merge_of(call));
}

/// The row-major offsets of the elements that are not zero. They steer the model, since their
/// number is a shape.
Tensor non_zero_offsets(const Call& call, const Tensor& x) {
  const Array mask = call.read(cast(x, DType::boolean));
  Integers offsets;
  for (int64_t i = 0; i < mask.size(); ++i) {
    if (mask.data()[i] != std::byte{0}) offsets.push_back(i);
  }
  return list_constant(offsets);
}

Tensor non_zero(const Call& call) {
  const Shape& shape = call.input(0).shape();
  const auto column = [](const Shape& values) {
    return expand_dims(list_constant(Integers(values.begin(), values.end())), 1);
  };
  const Tensor offsets = non_zero_offsets(call, call.input(0));
  return remainder(offsets / column(row_major_strides(shape)), column(shape));
}

Tensor compress(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor kept = non_zero_offsets(call, call.input(1));
  const auto* axis = call.find_attribute<int64_t>("axis");
  return axis != nullptr ? take(x, kept, *axis) : take(ops::merge_axes(x, 0, x.rank()), kept, 0);
}

}  // namespace

Family indexing_operators() {
  return {
      {"Compress", compress},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"NonZero", non_zero},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
  };
}

}  // namespace tercel::onnx
