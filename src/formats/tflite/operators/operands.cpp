#include "formats/tflite/operators/operands.h"

#include "core/shapes.h"
#include "graph/node.h"

namespace tercel::tflite {
namespace {

std::string attribute_name(Side side, int index, std::string_view parameter) {
  return fmt::format("{}{}.{}", side == Side::input ? "input" : "output", index, parameter);
}

/// Wider integers have a scale only as biases. Elsewhere it is a leftover of the converter.
bool holds_codes(const ops::Quantization& quantization) {
  return quantization.scale && size_of(quantization.zero_point.dtype()) <= 2;
}

}  // namespace

void note_quantization(Step& step, Side side, int index, const ops::Quantization& quantization) {
  step.attributes.emplace_back(attribute_name(side, index, "scale"), quantization.scale);
  step.attributes.emplace_back(attribute_name(side, index, "zero_point"), quantization.zero_point);
}

ops::Quantization quantization_of(const Call& call, Side side, int index) {
  return {call.attribute(attribute_name(side, index, "scale"), Tensor()),
          call.attribute(attribute_name(side, index, "zero_point"), Tensor())};
}

Tensor real(const Call& call, int input) {
  const ops::Quantization quantization = quantization_of(call, Side::input, input);
  const Tensor& x = call.input(input);
  return holds_codes(quantization) ? ops::dequantize(x, quantization) : x;
}

Tensor stored(const Call& call, const Tensor& y) {
  const ops::Quantization quantization = quantization_of(call, Side::output, 0);
  if (!holds_codes(quantization) || !is_float(y.dtype())) return y;
  return ops::quantize(y, quantization, quantization.zero_point.dtype());
}

Tensor as_in_result(const Call& call, int input) {
  const ops::Quantization from = quantization_of(call, Side::input, input);
  const ops::Quantization to = quantization_of(call, Side::output, 0);
  const bool differs = holds_codes(from) && holds_codes(to) &&
                       !(same(from.scale, to.scale) && same(from.zero_point, to.zero_point));
  return differs ? stored(call, real(call, input)) : call.input(input);
}

Tensor activated(const Call& call, const Tensor& y) {
  switch (const int64_t code = call.integer("activation", 0)) {
    case 0: return y;
    case 1: return relu(y);
    case 2: return clip(y, -1, 1);
    case 3: return clip(y, 0, 6);
    case 4: return tanh(y);
    default: fail(ErrorCode::unsupported, "Tercel lacks the fused activation {}", code);
  }
}

DType declared_type(const Call& call) {
  return dtype_named(call.attribute<std::string>("type")).value();
}

}  // namespace tercel::tflite
