// Cases at the sizes where a GPU's layers take another form, on a device of two compute units.

#include "backends/case.h"

namespace tercel::testing {
namespace {

Tensors deep_products(Source& s) {
  return {relu(matmul(s.input({1, 4099}), s.weight({4099, 9}))),
          matmul(s.input({20, 700}), s.weight({700, 30})) + s.input({20, 1}),
          conv(s.image({1, 37, 5, 4}), s.weight({21, 37, 3, 3}), square(3, 1, 1))};
}

Tensors products_of_two_inputs(Source& s) {
  return {matmul(s.input({3, 21}), s.input({21, 121})), matmul(s.input({1, 21}), s.input({21, 64})),
          matmul(s.input({2, 40, 37}), s.input({37, 1})),
          matmul(s.input({250, 19}), s.input({19, 245})),
          conv(s.image({1, 5, 3, 3}), permute_dims(s.input({3, 3, 5, 121}), {3, 2, 0, 1}),
               square(3, 1, 1))};
}

Tensors layers_of_other_types(Source& s) {
  Tensors results;
  for (const DType dtype : {DType::f64, DType::i8, DType::i64}) {
    const Tensor images = s.input({1, 5, 6, 7}, dtype) - 50;
    results.push_back(matmul(images, s.input({5, 7, 35}, dtype)));
    results.push_back(conv(images, constant(s.array({9, 5, 3, 3}, dtype)), square(3, 1, 1)));
    results.push_back(max_pool(images, square(3, 2, 1)));
  }
  return results;
}

/// Each function once, on a product that is exact and in (0, 1).
Tensors functions_after_products(Source& s) {
  using Function = Tensor (*)(const Tensor&);
  const auto product = [&] {
    return matmul(round(s.input({3, 5})), round(s.weight({5, 21}))) / 16 + 0.5;
  };
  Tensors results;
  for (const std::vector<Function>& functions : std::vector<std::vector<Function>>{
           {abs, negative, sign, floor, ceil, round, sqrt, exp, log, erf},
           {sin, cos, tan, asin, acos, atan, expm1, log1p},
           {sinh, cosh, asinh, atanh, sigmoid, gelu_tanh}}) {
    const Tensor x = product();
    Tensor total = x;
    for (const Function function : functions) total = total + function(x);
    results.push_back(total);
  }
  const Tensor x = product();
  const Tensor y = s.input({3, 1});
  results.push_back(maximum(remainder(x, y), y) + minimum(fmod(x, y), y) + pow(x, y) +
                    acosh(x + 1));
  results.push_back(where(less(product(), 0.5), y, 2));
  return results;
}

Tensors wide_attention(Source& s) {
  return {attention(s.input({2, 70, 33}), s.input({2, 130, 33}), s.input({2, 130, 131}), 0.3),
          attention(s.input({2, 1, 33}), s.input({2, 130, 33}), s.input({2, 130, 300}), 0.3)};
}

Tensors wide_and_many_sequences(Source& s) {
  Tensors results;
  for (const Shape& size : {Shape{1, 421}, Shape{9, 19}}) {
    const int64_t sequences = size[0];
    const int64_t units = size[1];
    const auto projected = [&](int64_t gates) { return s.input({3, sequences, gates * units}); };
    const auto weights = [&](int64_t gates) { return s.weight({units, gates * units}) * 0.1; };
    const Tensor state = s.input({sequences, units});
    const Recurrence remembered = lstm(projected(4), weights(4), state, -state);
    results.insert(results.end(),
                   {remembered.sequence, remembered.cell,
                    gru(projected(3), weights(3), state, s.weight({units}), false).sequence});
  }
  return results;
}

}  // namespace

std::vector<Case> tiling_cases() {
  return {{"deep_products", "matmul", deep_products},
          {"two_inputs", "matmul", products_of_two_inputs},
          {"other_types", "reference", layers_of_other_types},
          {"tails", "matmul", functions_after_products},
          {"wide_attention", "attention", wide_attention},
          {"recurrent", "lstm", wide_and_many_sequences}};
}

}  // namespace tercel::testing
