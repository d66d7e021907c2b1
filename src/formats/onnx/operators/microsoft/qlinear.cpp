// The operators of the com.microsoft domain that ONNX Runtime's quantizer writes in its QOperator
// format. Each is a float operator between a dequantization and a quantization.

#include "core/shapes.h"
#include "formats/onnx/operators/microsoft/families.h"
#include "formats/onnx/operators/microsoft/operands.h"
#include "formats/onnx/operators/windows.h"
#include "ops/axes.h"
#include "ops/quantization.h"

namespace tercel::onnx {
namespace {

/// The scale at `index`, with its zero point after it.
ops::Quantization coding_at(const Call& call, int index) { return coding(call, index, index + 1); }

/// The operand at `index`, whose coding follows it.
Tensor decoded(const Call& call, int index) {
  return ops::dequantize(call.input(index), coding_at(call, index + 1));
}

Tensor encoded(const Call& call, const Tensor& y, int index, int operand = 0) {
  const ops::Quantization result = coding_at(call, index);
  return ops::quantize(y, result,
                       (result.zero_point ? result.zero_point : call.input(operand)).dtype());
}

Tensor add(const Call& call) { return encoded(call, decoded(call, 0) + decoded(call, 3), 6); }
Tensor multiply(const Call& call) { return encoded(call, decoded(call, 0) * decoded(call, 3), 6); }
Tensor logistic(const Call& call) { return encoded(call, sigmoid(decoded(call, 0)), 3); }

Tensor leaky(const Call& call) {
  return encoded(call, leaky_relu(decoded(call, 0), call.attribute("alpha", 0.01F)), 3);
}

Tensor choose(const Call& call) {
  return encoded(call, where(call.input(0), decoded(call, 1), decoded(call, 4)), 7, 1);
}

Tensor join(const Call& call) {
  std::vector<Tensor> parts;
  for (int index = 2; index < call.input_count(); index += 3) parts.push_back(decoded(call, index));
  return encoded(call, concat(parts, call.attribute<int64_t>("axis")), 0, 2);
}

// Before opset 13, a softmax ran over all the axes from `axis` on.
Tensor normalized_exponential(const Call& call) {
  const Tensor x = decoded(call, 0);
  const int axis = resolve_axis(call.integer("axis", -1), x.rank());
  const Tensor rows =
      call.attribute<int64_t>("opset") < 13 ? ops::merge_axes(x, axis, x.rank()) : x;
  return encoded(call, reshape(softmax(rows, axis), x.shape()), 3);
}

Tensor global_average(const Call&, const Tensor& x) {
  return mean(x, axis_range(2, x.rank()), true);
}

template <Tensor (*pool)(const Call&, const Tensor&)>
Tensor pooled(const Call& call) {
  const bool last = flag(call, "channels_last");
  const Tensor y = pool(call, with_channels_first(decoded(call, 0), last));
  return encoded(call, with_channels_as_given(y, last), 3);
}

Tensor average(const Call& call) {
  const Tensor x = decoded(call, 0);
  const auto* stated = call.find_attribute<Integers>("axes");
  const bool has_axes = stated != nullptr && !stated->empty();
  const Axes axes = has_axes ? distinct_axes(*stated, x.rank()) : axis_range(0, x.rank());
  return encoded(call, mean(x, axes, flag(call, "keepdims", true)), 3);
}

Tensor convolution(const Call& call) {
  const bool last = flag(call, "channels_last");
  const ops::Quantization image = coding_at(call, 1);
  const ops::Quantization filters = coding_at(call, 4);
  const Tensor& weights = call.input(3);
  const Tensor sums = convolve(
      call, ops::centered(with_channels_first(call.input(0), last), image.zero_point),
      ops::centered(weights, ops::along(call.input(5), 0, weights)), call.optional_input(8));
  const Tensor scale = image.scale * ops::along(filters.scale, 1, sums);
  return with_channels_as_given(encoded(call, cast(sums, scale.dtype()) * scale, 6), last);
}

Tensor quantize(const Call& call) { return as_standard(call, "QuantizeLinear"); }
Tensor dequantize(const Call& call) { return as_standard(call, "DequantizeLinear"); }

Tensor gemm(const Call& call) {
  const Tensor& b = call.input(3);
  require(call.input(0).rank() == 2 && b.rank() == 2, "it takes matrices, not {} and {}",
          call.input(0).shape(), b.shape());
  const auto oriented = [&](const Tensor& x, std::string_view name) {
    return flag(call, name) ? matrix_transpose(x) : x;
  };
  const ops::Quantization rows = coding_at(call, 1);
  const ops::Quantization columns = coding_at(call, 4);
  Tensor sums = matmul(ops::centered(oriented(call.input(0), "transA"), rows.zero_point),
                       ops::centered(oriented(b, "transB"), columns.zero_point));
  if (call.has_input(6)) sums = sums + call.input(6);
  const Tensor y =
      cast(sums, DType::f32) * (rows.scale * columns.scale * call.attribute("alpha", 1.0F));
  return call.has_input(7) ? encoded(call, y, 7) : y;
}

}  // namespace

Family qlinear_operators() {
  return {
      {"DequantizeLinear", dequantize},
      {"QGemm", gemm},
      {"QLinearAdd", add},
      {"QLinearAveragePool", pooled<average_pool>},
      {"QLinearConcat", join},
      {"QLinearConv", convolution},
      {"QLinearGlobalAveragePool", pooled<global_average>},
      {"QLinearLeakyRelu", leaky},
      {"QLinearMul", multiply},
      {"QLinearReduceMean", average},
      {"QLinearSigmoid", logistic},
      {"QLinearSoftmax", normalized_exponential},
      {"QLinearWhere", choose},
      {"QuantizeLinear", quantize},
  };
}

}  // namespace tercel::onnx
