#include "formats/onnx/operators/microsoft/operands.h"

#include "core/shapes.h"
#include "formats/onnx/operators/table.h"

namespace tercel::onnx {
namespace {

Axes channels_first_order(const Tensor& x) {
  require(x.rank() >= 2, "an image has a batch and channels, unlike {}", x.shape());
  Axes order = axis_range(0, x.rank() - 1);
  order.insert(1, x.rank() - 1);
  return order;
}

}  // namespace

void refuse_if(bool is_used, std::string_view setting) {
  if (is_used) fail(ErrorCode::unsupported, "{} is not supported", setting);
}

Tensor as_standard(const Call& call, std::string_view name) {
  return std::get<Operator::OneResult>(find_operator("", name)->function)(call);
}

Tensor per_feature(const Call& call, int index, const Tensor& x) {
  const Tensor& values = call.input(index);
  require(values.size() == x.extent(-1), "operand {} must have {} values, not the shape {}", index,
          x.extent(-1), values.shape());
  return cast(reshape(values, {values.size()}), x.dtype());
}

Tensor plus_bias(const Call& call, int index, const Tensor& x) {
  return call.has_input(index) ? x + per_feature(call, index, x) : x;
}

ops::Quantization coding(const Call& call, int scale, int zero_point) {
  const auto plain = [](const Tensor& x) { return x && x.size() == 1 ? reshape(x, {}) : x; };
  return {plain(call.input(scale)), plain(call.optional_input(zero_point))};
}

Tensor integer_product(const Tensor& a, const ops::Quantization& rows, const Tensor& b,
                       const ops::Quantization& columns) {
  const Tensor sums =
      matmul(ops::centered(a, rows.zero_point), ops::centered(b, columns.zero_point));
  const Tensor scale = cast(rows.scale, DType::f32) * cast(columns.scale, DType::f32);
  require(broadcasts_to(scale.shape(), sums.shape()), "scales of {} do not fit a product of {}",
          scale.shape(), sums.shape());
  return cast(sums, DType::f32) * scale;
}

std::optional<double> attention_scale(const Call& call) {
  const float scale = call.attribute("scale", 0.0F);
  return scale != 0 ? std::optional<double>(scale) : std::nullopt;
}

Tensor with_channels_first(const Tensor& x, bool channels_last) {
  return channels_last ? permute_dims(x, channels_first_order(x)) : x;
}

Tensor with_channels_as_given(const Tensor& y, bool channels_last) {
  return channels_last ? permute_dims(y, inverse_of(channels_first_order(y))) : y;
}

}  // namespace tercel::onnx
