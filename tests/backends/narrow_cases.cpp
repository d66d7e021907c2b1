// Cases on 8-bit integers and 16-bit floats.

#include <cmath>

#include "backends/case.h"
#include "core/fail.h"
#include "graph/quantized.h"
#include "ops/quantization.h"

namespace tercel::testing {
namespace {

/// Over the type's whole range, so that a product which saturates would show.
Array bytes(Source& s, const Shape& shape, DType dtype) {
  const Array values = Array::uninitialized(dtype, shape);
  for (std::byte& value : values.bytes()) {
    value = static_cast<std::byte>(s.between(0, 3) == 0 ? 127 + s.between(0, 1) * 128
                                                        : s.between(0, 255));
  }
  return values;
}

/// Powers of two keep float sums exact, so that results can be compared to the last step.
ops::Quantization coding(double scale, DType dtype, double zero) {
  return {scalar(DType::f32, scale), scalar(dtype, zero)};
}

Tensor small_weights(Source& s, const Shape& shape) {
  return cast(constant(s.array(shape, DType::i32)) / 7 - 7, DType::i8);
}

void add_integer_cases(std::vector<Case>& cases, DType a_type, DType b_type) {
  const auto centered = [](const Tensor& x, const Array& zero) {
    return ops::centered(x, constant(zero));
  };
  cases.push_back(
      {fmt::format("matmul_{}_{}", a_type, b_type), "matmul_int8", [=](Source& s) {
         Tensors results;
         for (const Shape& size : {Shape{1, 263, 70}, Shape{2, 1, 1}, Shape{3, 6, 9},
                                   Shape{4, 35, 17}, Shape{5, 13, 33}, Shape{101, 131, 83}}) {
           const Tensor a = data(bytes(s, {size[0], size[1]}, a_type));
           const Array b = bytes(s, {size[1], size[2]}, b_type);
           results.push_back(matmul(centered(a, bytes(s, {}, a_type)),
                                    centered(constant(b), bytes(s, {size[2]}, b_type))));
           results.push_back(
               matmul(ops::centered(a, data(bytes(s, {}, a_type))), ops::centered(data(b), {})));
         }
         const Tensor batches = data(bytes(s, {3, 7, 9}, a_type));
         results.push_back(
             matmul(cast(batches, DType::i32),
                    centered(data(bytes(s, {3, 9, 5}, b_type)), bytes(s, {}, b_type))));
         return results;
       }});
  cases.push_back(
      {fmt::format("conv_{}_{}", a_type, b_type), "conv_int8", [=](Source& s) -> Tensors {
         const Tensor x = centered(data(bytes(s, {2, 6, 13, 11}, a_type)), bytes(s, {}, a_type));
         const auto layer = [&](int64_t outputs, const Window& window, int64_t groups) {
           const Array weights =
               bytes(s, {outputs, 6 / groups, window[0].size, window[1].size}, b_type);
           return conv(x, centered(constant(weights), bytes(s, {outputs, 1, 1, 1}, b_type)), window,
                       groups);
         };
         return {layer(67, square(3, 1, 1), 1), layer(9, square(1, 2, 0), 1),
                 layer(10, square(5, 2, 3, 2), 2), layer(6, square(3, 1, 1), 6)};
       }});
}

Tensors quantized_epilogues(Source& s, DType dtype, int64_t groups) {
  const Shape shape{2, 35, 9, 7};
  const auto layer = [&] {
    const Tensor x = ops::dequantize(data(bytes(s, {2, groups == 1 ? 5 : groups, 9, 7}, dtype)),
                                     coding(0.125, dtype, 101));
    const Tensor scales =
        pow(2, cast(constant(s.array({35, 1, 1, 1}, DType::i32)) / -50, DType::f32));
    const Tensor weights =
        ops::dequantize(small_weights(s, {35, x.extent(1) / groups, 2, 1}), {scales});
    return conv(x, weights, {{2, 1, 1, 1, 0}, {}}, groups) + round(s.weight({35, 1, 1}) * 9);
  };
  const ops::Quantization out = coding(4, dtype, 31);
  const auto quantized = [&](const Tensor& x) { return ops::quantize(x, out, dtype); };
  const auto rounded = [&](const Tensor& x) { return ops::dequantize(quantized(x), out); };
  const auto residual = [&] {
    return ops::dequantize(data(bytes(s, shape, dtype)), coding(0.5, dtype, 77));
  };
  return {layer(),
          quantized(layer()),
          rounded(layer()),
          quantized(relu(rounded(layer()) + residual())),
          quantized(rounded(layer()) + rounded(layer())),
          quantized(clip(layer(), -9, 50) + residual()),
          gelu(layer() + s.input(shape)),
          ops::quantize(layer(), coding(HUGE_VAL, dtype, 31), dtype),
          quantized(layer() + round(s.poisoned(shape) * 50))};
}

/// Each has its bytes from a 1x1 layer, which some compute for themselves.
Tensors quantized_depthwise(Source& s, DType dtype) {
  const auto layer = [&](const Tensor& x, int64_t outputs, const Window& window, int64_t groups) {
    Shape shape{outputs, x.extent(1) / groups};
    for (const WindowAxis& axis : window) shape.push_back(axis.size);
    const Tensor weights = ops::dequantize(constant(bytes(s, shape, DType::i8)),
                                           coding(0x1p-8, DType::i8, outputs == 21 ? 3 : 0));
    const Tensor sums = conv(ops::dequantize(x, coding(1, dtype, 93)), weights, window, groups);
    // So fine a scale is past what a tile can finish by itself.
    const double scale = outputs == 19 ? 0x1p-9 : 2;
    return ops::quantize(clip(sums, -150, 99), coding(scale, dtype, 40), dtype);
  };
  Tensors results;
  const auto expand = [&](int64_t channels, const Window& window) {
    const Tensor x = data(bytes(s, {2, channels == 3 ? 5 : 8, 13, 9}, dtype));
    results.push_back(layer(layer(x, channels, square(1, 1, 0), 1), channels, window, channels));
  };
  for (const int64_t channels : {3, 19, 21, 37}) expand(channels, square(3, 1, 1));
  for (const Window& window : {square(5, 2, 2), square(2, 5, 7), square(3, 1, 2, 2),
                               Window{{2, 1, 1, 0, 1}, {3, 2, 1, 1, 0}}}) {
    expand(75, window);
  }
  const Tensor tall = layer(data(bytes(s, {1, 4, 71, 67}, dtype)), 16, square(1, 1, 0), 1);
  const Tensor line = layer(data(bytes(s, {3, 12, 50}, dtype)), 70, {{}}, 1);
  results.push_back(layer(tall, 16, square(3, 1, 1), 16));
  results.push_back(layer(line, 70, {{7, 1, 1, 6, 0}}, 70));
  results.push_back(layer(data(bytes(s, {1, 3, 9, 131}, dtype)), 9, square(3, 2, 1), 1));
  return results;
}

}  // namespace

std::vector<Case> narrow_cases() {
  std::vector<Case> cases;
  for (const DType dtype : {DType::u8, DType::i8}) {
    for (const DType b_type : {DType::u8, DType::i8}) add_integer_cases(cases, dtype, b_type);
    cases.push_back({fmt::format("epilogues_{}", dtype), "conv_int8",
                     [=](Source& s) { return quantized_epilogues(s, dtype, 1); }});
    cases.push_back({fmt::format("depthwise_{}", dtype), "depthwise",
                     [=](Source& s) { return quantized_epilogues(s, dtype, 35); }});
    cases.push_back({fmt::format("expanded_depthwise_{}", dtype), "depthwise",
                     [=](Source& s) { return quantized_depthwise(s, dtype); }});
    cases.push_back(
        {fmt::format("conversions_{}", dtype), "elementwise", [=](Source& s) -> Tensors {
           const Tensor x = round(s.poisoned({7, 131}) * 900) / 4;
           const Tensor zeros = data(bytes(s, {7, 1}, dtype));
           const Tensor coded = data(bytes(s, {7, 131}, dtype));
           return {quantize_bytes(x, scalar(DType::f32, 0.5), zeros),
                   quantize_bytes(x * 1e30, s.weight({131}), zeros),
                   quantize_bytes(x + 32800, scalar(DType::f32, 1), zeros),
                   dequantize_bytes(coded, s.weight({131}), zeros), cast(coded, DType::f32)};
         }});
  }
  for (const DType dtype : {DType::f16, DType::bf16, DType::i8}) {
    const auto stored = [=](Source& s, const Shape& shape) {
      if (dtype != DType::i8) return cast(constant(s.array(shape, dtype)), DType::f32);
      return ops::dequantize(constant(bytes(s, shape, dtype)), coding(0.01, dtype, 0));
    };
    cases.push_back({fmt::format("weights_{}", dtype), "winograd", [=](Source& s) {
                       Tensors results{conv(s.poisoned({1, 37, 15, 16}), stored(s, {41, 37, 3, 3}),
                                            square(3, 1, 1))};
                       for (const int64_t rows : {1, 2, 3, 4, 29}) {
                         results.push_back(relu(
                             matmul(s.input({rows, 811}), matrix_transpose(stored(s, {83, 811})))));
                       }
                       return results;
                     }});
    if (dtype == DType::i8) continue;
    cases.push_back(
        {fmt::format("casts_{}", dtype), "elementwise", [=](Source& s) -> Tensors {
           const Tensor narrow = cast(s.poisoned({5, 67}) * exp(s.input({5, 67}) * 14), dtype);
           return {cast(narrow, DType::f32) / abs(cast(narrow, DType::f32)), equal(narrow, narrow),
                   cast(cast(s.poisoned({331}), dtype), DType::f32)};
         }});
  }
  return cases;
}

}  // namespace tercel::testing
