// Changes of type, and rounding to a grid.

#include <cmath>

#include "core/shapes.h"
#include "formats/openvino/operators/attributes.h"
#include "formats/openvino/operators/families.h"
#include "formats/openvino/text.h"
#include "graph/node.h"
#include "graph/quantized.h"
#include "ops/casts.h"
#include "ops/precision.h"
#include "ops/quantization.h"

namespace tercel::openvino {
namespace {

/// `levels` evenly spaced numbers from `low` to `high`, which may differ from channel to channel.
struct Grid {
  Tensor low;
  Tensor high;
  double levels;

  Tensor step() const { return (high - low) / (levels - 1); }

  /// The level nearest to `x`.
  Tensor level_of(const Tensor& x) const {
    const Tensor inside = round((x - low) / (high - low) * (levels - 1));
    return where(less_equal(x, minimum(low, high)), 0,
                 where(greater(x, maximum(low, high)), levels - 1, inside));
  }
};

/// The levels that stand for 0 in each channel, if they all are levels. Quantizers see to that.
std::optional<Array> zero_points(const Call& call, const Grid& grid) {
  if (!is_constant(grid.low) || !is_constant(grid.high) || grid.levels > 256) return std::nullopt;
  const Array exact = call.read(where(less(grid.low, grid.high), -grid.low / grid.step(), -1));
  std::vector<uint8_t> zeros;
  for (const double zero : exact.to_doubles()) {
    const double level = std::round(zero);
    if (!(std::abs(zero - level) < 1e-3 && level >= 0 && level < grid.levels)) return std::nullopt;
    zeros.push_back(static_cast<uint8_t>(level));
  }
  if (zeros.empty()) return std::nullopt;
  const bool all_alike = std::ranges::count(zeros, zeros[0]) == std::ssize(zeros);
  return all_alike ? Array::scalar(DType::u8, zeros[0]) : Array::of(exact.shape(), zeros);
}

/// `x` from before a clip that changes none of its levels, and would part a layer from its scales.
Tensor unclipped(const Call& call, const Tensor& x, const Grid& grid) {
  if (!is(x, UnaryFunction::clip)) return x;
  const kind::Unary& bounds = *as<kind::Unary>(x);
  const Tensor keeps_ends =
      bitwise_and(equal(grid.level_of(scalar(x.dtype(), bounds.alpha)), 0),
                  equal(grid.level_of(scalar(x.dtype(), bounds.beta)), grid.levels - 1));
  return std::ranges::count(call.read(keeps_ends).to_integers(), 0) == 0 ? input_of(x) : x;
}

/// The levels of `x`, as uint8.
Tensor byte_levels(const Call& call, const Tensor& x, const Grid& grid) {
  const std::optional<Array> zero =
      grid.levels == 256 && !is_constant(x) ? zero_points(call, grid) : std::nullopt;
  if (!zero || zero->size() > 1) return cast(grid.level_of(x), DType::u8);
  if (grid.step().size() == 1) return quantize_bytes(x, grid.step(), constant(*zero));
  return quantize_bytes(unclipped(call, x, grid) * (1 / grid.step()), scalar(DType::f32, 1),
                        constant(*zero));
}

Tensor on_bytes(const Tensor& levels, const Grid& grid, const Tensor& zero) {
  if (is_constant(levels)) {
    // Symmetric weights then have no zero point.
    const auto centered = [&](const Tensor& y) {
      return cast(cast(y, DType::i32) - std::floor(grid.levels / 2), DType::i8);
    };
    return dequantize_bytes(centered(levels), grid.step(), centered(zero));
  }
  if (grid.step().size() == 1) return dequantize_bytes(levels, grid.step(), zero);
  // A depthwise layer can take the steps of its channels out as a factor.
  return dequantize_bytes(levels, scalar(DType::f32, 1), zero) * grid.step();
}

Tensor fake_quantize(const Call& call) {
  const Tensor x = ops::widened(call.input(0));
  const auto levels = static_cast<double>(integer(call, "levels"));
  require(levels >= 2, "it needs at least 2 levels, not {}", levels);
  const auto limit = [&](int index) {
    const Tensor y = cast(call.input(index), x.dtype());
    require(broadcasts_to(y.shape(), x.shape()), "its limits do not fit its input");
    return y.size() == 1 ? reshape(y, {}) : y;
  };
  const Grid from{limit(1), limit(2), levels};
  const Grid to{limit(3), limit(4), levels};
  const std::optional<Array> zero = x.dtype() == DType::f32 ? zero_points(call, to) : std::nullopt;
  const Tensor y = zero ? on_bytes(byte_levels(call, x, from), to, constant(*zero))
                        : from.level_of(x) * to.step() + to.low;
  return cast(y, call.input(0).dtype());
}

Tensor fake_convert(const Call& call) {
  const Tensor& x = call.input(0);
  const auto wide = [&](int index) { return cast(call.input(index), DType::f32); };
  const Tensor shift = call.has_input(2) ? wide(2) : scalar(DType::f32, 0);
  // OpenVINO rounds to f16 on the way.
  const Tensor scaled = cast(wide(0) * wide(1) - shift, DType::f16);
  const DType narrow = element_type(call, "destination_type", DType::f8e4m3fn);
  require(is_minute(narrow), "it cannot convert to {}", narrow);
  return cast((cast(ops::saturated(scaled, narrow), DType::f32) + shift) / wide(1), x.dtype());
}

Tensor converted(const Call& call, DType dtype) {
  const Tensor& x = call.input(0);
  // ONNX's QuantizeLinear arrives as a FakeQuantize whose levels are the bytes, and a Convert.
  if (is<kind::Dequantize>(x) && dtype == DType::u8 && input_of(x).dtype() == dtype) {
    const auto is_just = [&](const Tensor& y, double value) {
      return y.size() == 1 && is_constant(y) && call.read(y).to_doubles()[0] == value;
    };
    if (is_just(input_of(x, 1), 1) && is_just(input_of(x, 2), 0)) return input_of(x);
  }
  const bool saturates = dtype == DType::f8e4m3fn || dtype == DType::f8e5m2;
  return saturates ? ops::saturated(x, dtype) : cast(x, dtype);
}

Tensor convert_to(const Call& call) {
  return converted(call, element_type(call, "destination_type"));
}
Tensor convert_like(const Call& call) { return converted(call, call.input(1).dtype()); }

}  // namespace

Family quantization_operators() {
  return {
      {"Convert", convert_to},
      {"ConvertLike", convert_like},
      {"FakeConvert", fake_convert},
      {"FakeQuantize", fake_quantize},
  };
}

}  // namespace tercel::openvino
