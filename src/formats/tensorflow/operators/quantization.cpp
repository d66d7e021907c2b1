// What training for quantization, and shrinking a frozen graph's weights, leave in a float model.

#include <cmath>

#include "formats/tensorflow/operators/arguments.h"
#include "formats/tensorflow/operators/families.h"
#include "ops/axes.h"
#include "ops/quantization.h"

namespace tercel::tensorflow {
namespace {

Tensor fake_quantize(const Call& call) {
  const Tensor& x = call.input(0);
  const auto bound = [&](int input, std::string_view name, float fallback) {
    return call.has_input(input) ? call.input(input)
                                 : scalar(DType::f32, call.attribute(name, fallback));
  };
  return ops::fake_quantize(x, bound(1, "min", -6), bound(2, "max", 6), call.integer("num_bits", 8),
                            flag(call, "narrow_range"));
}

Tensor dequantize(const Call& call) {
  const Tensor& codes = call.input(0);
  require(is_integer(codes.dtype()), "it takes integers");
  const int64_t axis = call.integer("axis", -1);
  const auto bound = [&](int input) {
    return axis == -1 ? scalar_input(call, input) : ops::along(call.input(input), axis, codes);
  };
  const Tensor low = bound(1);
  const Tensor high = bound(2);
  const double steps = std::exp2(8 * size_of(codes.dtype())) - 1;
  const double first = codes.dtype() < DType::u8 ? -(steps + 1) / 2 : 0;
  const Tensor x = cast(codes, DType::f32);
  const Tensor step = (high - low) / steps;

  enum class Mode : uint8_t { combined, from_minimum, scaled };
  const auto mode = choice<Mode>(call, "mode",
                                 {{"MIN_COMBINED", Mode::combined},
                                  {"MIN_FIRST", Mode::from_minimum},
                                  {"SCALED", Mode::scaled}});
  Tensor y;
  if (mode == Mode::scaled) {
    const Tensor upward = high / (first + steps);
    y = x * (first == 0 ? upward
                        : maximum(low / (first + (flag(call, "narrow_range") ? 1 : 0)), upward));
  } else {
    y = (x - first) * step +
        (mode == Mode::combined
             ? low
             : where(equal(step, 0), low, ops::round_half_away(low / step) * step));
  }
  return cast(y, type_attribute(call, "dtype", DType::f32));
}

}  // namespace

Family quantization_operators() {
  return {
      {"Dequantize", dequantize},
      {"FakeQuantWithMinMaxArgs", fake_quantize},
      {"FakeQuantWithMinMaxVars", fake_quantize},
      {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize},
  };
}

}  // namespace tercel::tensorflow
