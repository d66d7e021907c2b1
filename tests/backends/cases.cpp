// Sizes are odd, and straddle the vector widths (4, 8, 16), the panel widths (8, 16, 64) and the
// tile height (6). Each family has a case large enough to be split among threads.

#include <fmt/core.h>

#include "backends/case.h"
#include "core/fail.h"

namespace tercel::testing {

std::vector<Case> elementwise_cases() {
  std::vector<Case> cases;
  const auto add = [&](std::string name, std::function<Tensors(Source&)> build) {
    cases.push_back({std::move(name), "elementwise", std::move(build)});
  };
  for (const int64_t length : {1, 7, 37, 1031}) {
    add(fmt::format("functions_{}", length), [=](Source& s) -> Tensors {
      const Tensor x = s.poisoned({3, length}) * 4;
      const Tensor y = s.poisoned({3, length});
      return {abs(x),
              -x,
              floor(x),
              ceil(x),
              round(x),
              sqrt(x),
              exp(x),
              log(x),
              sin(x),
              cos(x),
              log1p(x),
              expm1(x),
              asin(y),
              acos(y),
              atan(x),
              pow(abs(x), y),
              pow(x, round(y * 3)),
              pow(relu(x), y),
              tanh(x),
              erf(x),
              sigmoid(x),
              silu(x),
              gelu(x),
              gelu_tanh(x),
              hard_swish(x),
              relu(x),
              sign(x),
              isnan(x),
              x + y,
              x - y,
              x * y,
              x / y,
              maximum(x, y),
              minimum(x, y),
              less(x, y),
              clip(x, 1, -1),
              leaky_relu(x, 0.2)};
    });
  }
  add("broadcasts", [](Source& s) -> Tensors {
    const Tensor x = s.input({3, 5, 67, 19});
    return {x * s.input({19}) + s.input({5, 1, 1}), s.input({67, 1}) - s.input({3, 1, 1, 19}),
            x + s.input({3, 1, 67, 1}), s.input({}) * 2, s.input({3, 2051}) * s.input({3, 1})};
  });
  add("mixed_layouts", [](Source& s) -> Tensors {
    const Shape shape{2, 21, 17, 35};
    return {s.image(shape) * s.input(shape) + s.weight(shape) * s.image(shape),
            slice(s.input({9, 70}), 1, 68, 23, -3) + 1};
  });
  add("mixed_types", [](Source& s) -> Tensors {
    const Tensor counts = s.input({41, 29}, DType::i64);
    const Tensor x = s.input({41, 29});
    const Tensor bytes = s.input({29}, DType::u8);
    return {where(less(counts, 50), x, cast(counts / 7, DType::f32)) * cast(bytes, DType::f32),
            cast(x * 100, DType::i16) + s.input({41, 1}, DType::i16),
            cast(cast(x, DType::f16), DType::f64)};
  });
  add("long_chain_with_reuse", [](Source& s) -> Tensors {
    Tensors chain{s.input({129, 301}), s.input({301})};
    for (size_t i = 0; i < 40; ++i) chain.push_back(tanh(chain.back() * 0.5 + chain[i / 2]));
    return {chain.back(), chain[9]};
  });
  add("folded_constants", [](Source& s) -> Tensors {
    const Tensor folded = sqrt(abs(matmul(s.weight({33, 5}), s.weight({5, 17}))));
    return {s.input({33, 17}) + folded, folded, cast(iota(17), DType::f32) * s.input({17})};
  });
  return cases;
}

std::vector<Case> movement_cases() {
  std::vector<Case> cases;
  for (const DType dtype : {DType::f32, DType::u8, DType::f16, DType::i64}) {
    const auto add = [&](const std::string& kernel,
                         const std::function<Tensors(Source&, DType)>& build) {
      cases.push_back({fmt::format("{}_{}", kernel, dtype), kernel,
                       [=](Source& s) { return build(s, dtype); }});
    };
    add("copy", [](Source& s, DType type) -> Tensors {
      const Tensor x = s.input({3, 37, 5, 67}, type);
      const Tensor wide = s.input({301, 131}, type);
      return {x,
              x,
              permute_dims(x, {3, 1, 0, 2}),
              permute_dims(x, {1, 2, 3, 0}),
              reshape(swap_axes(x, 1, 2), {-1, 67}),
              slice(x, 3, 66, 67, -1),
              slice(x, 1, 2, 9, 4),
              matrix_transpose(wide),
              matrix_transpose(s.input({2, 131, 3}, type)),
              matrix_transpose(s.input({67, 2}, type)),
              broadcast_to(s.input({5, 1}, type), {3, 5, 67}),
              reshape(slice(wide, 0, 1, 300), {3, 100, 131}),
              slice(x, 0, 0, 0)};
    });
    add("concat", [](Source& s, DType type) -> Tensors {
      const Tensors parts{s.input({2, 3, 91}, type), swap_axes(s.input({2, 91, 70}, type), 1, 2),
                          full(type, {2, 1, 91}, 7)};
      return {concat(parts, 1), concat(Tensors{parts[0], parts[0]}, 0),
              concat(Tensors{parts[1], parts[1]}, 2)};
    });
    add("update", [](Source& s, DType type) -> Tensors {
      const Tensor x = s.input({3, 45, 77}, type);
      const Tensor rows = swap_axes(s.input({4, 3, 77}, type), 0, 1);
      return {update(x, rows, 1, 41), slice(update(x, rows, 1, 0), 1, 2, 9),
              update(swap_axes(x, 0, 2), s.input({77, 45, 1}, type), -1, 1)};
    });
    add("pad", [](Source& s, DType type) -> Tensors {
      const Tensor x = s.input({3, 45, 77}, type);
      return {pad(x, {0, 2, 1}, {1, 0, 5}, 3), pad(swap_axes(x, 0, 2), {-1, 1, 0}, {2, -3, 1}, 0)};
    });
    add("gather", [](Source& s, DType type) -> Tensors {
      const Tensor x = s.input({7, 33, 19}, type);
      return {take(x, s.indices({5, 13}, 7), 0), take(x, s.indices({}, 33), 1),
              take(x, s.indices({101}, 19), 2), take(swap_axes(x, 0, 2), s.indices({2, 3}, 33), 1),
              take(slice(x, 2, 1, 9, 2), s.indices({4}, 7), 0)};
    });
  }
  cases.push_back({"empty_operands", "reference", [](Source& s) -> Tensors {
                     const Tensor x = s.input({3, 0, 5});
                     return {sum(x, {1}), max(x, {1}), x + 1, matmul(swap_axes(x, 1, 2), x),
                             attention(s.input({3, 2, 5}), x, x, 1)};
                   }});
  return cases;
}

std::vector<Case> product_cases() {
  std::vector<Case> cases;
  cases.push_back({"every_tile", "matmul", [](Source& s) {
                     Tensors results;
                     for (const int64_t rows : {1, 2, 3, 4, 5, 6, 7, 13}) {
                       for (const int64_t columns : {1, 7, 9, 16, 23, 41, 64, 67}) {
                         const int64_t depth = s.between(1, 23);
                         results.push_back(
                             matmul(s.input({rows, depth}), s.weight({depth, columns})));
                       }
                     }
                     return results;
                   }});
  for (const Shape& size :
       {Shape{1, 1531, 263}, Shape{17, 1531, 131}, Shape{503, 37, 21}, Shape{97, 131, 199}}) {
    cases.push_back({fmt::format("matmul_{}x{}x{}", size[0], size[1], size[2]), "matmul",
                     [=](Source& s) -> Tensors {
                       const Tensor a = s.input({size[0], size[1]});
                       return {relu(matmul(a, s.weight({size[1], size[2]})) + s.weight({size[2]})),
                               matmul(a, matrix_transpose(s.input({size[2], size[1]})))};
                     }});
  }
  cases.push_back({"batches", "pack", [](Source& s) -> Tensors {
                     return {matmul(s.input({3, 5, 11, 9}), s.input({3, 5, 9, 21})),
                             matmul(s.input({3, 5, 11, 9}), s.weight({3, 1, 9, 21})),
                             matmul(s.input({3, 1, 11, 9}), s.input({5, 9, 21})),
                             matmul(s.weight({11, 9}), s.input({7, 9, 70})),
                             matmul(swap_axes(s.input({5, 3, 9}), 0, 1), s.weight({9, 4})),
                             matmul(matrix_transpose(s.input({2, 9, 11})), s.input({9})),
                             matmul(s.poisoned({13, 9}), slice(s.weight({9, 40}), 1, 39, 13, -3))};
                   }});
  cases.push_back({"thin_matmuls", "matmul", [](Source& s) {
                     const auto layer = [&] {
                       return matmul(s.input({2, 3, 37}), matrix_transpose(s.input({75, 37})));
                     };
                     Tensors results = with_epilogues(s, layer, {75});
                     const Tensor documents = slice(s.poisoned({701, 150}), 1, 3, 131);
                     results.push_back(matmul(s.input({131}), matrix_transpose(documents)));
                     return results;
                   }});
  cases.push_back({"doubles", "matmul_f64", [](Source& s) -> Tensors {
                     const auto input = [&](const Shape& shape) {
                       return s.input(shape, DType::f64);
                     };
                     return {matmul(input({71, 33}), input({33, 127})),
                             matmul(input({3, 1, 5, 9}), matrix_transpose(input({2, 7, 9}))),
                             matmul(cast(s.poisoned({13, 9}), DType::f64), input({9}))};
                   }});
  cases.push_back({"matmul_epilogues", "matmul", [](Source& s) {
                     const auto layer = [&] {
                       return matmul(s.input({2, 7, 5}), s.weight({5, 75}));
                     };
                     return with_epilogues(s, layer, {75});
                   }});
  for (const Shape& size :
       {Shape{1, 131, 64}, Shape{3, 9, 5}, Shape{7, 7, 13}, Shape{53, 67, 71}}) {
    cases.push_back({fmt::format("attention_{}x{}x{}", size[0], size[1], size[2]), "attention",
                     [=](Source& s) -> Tensors {
                       const auto heads = [&](int64_t positions, int64_t count) {
                         return swap_axes(s.input({2, positions, count, size[2]}), 1, 2);
                       };
                       const Tensor q = heads(size[0], 3);
                       const Tensor k = heads(size[1], 3);
                       const Tensor v = s.input({2, 1, size[1], 19});
                       const Tensor across = matrix_transpose(s.input({size[2], size[1]}));
                       return {
                           attention(q, k, v, 0.3), attention(q, across, across, 0.3),
                           attention(q, k, k, 0.3, s.input({2, 1, 1, size[1]}) * 9),
                           attention(q, k, v, 0.3, s.poisoned({size[0], size[1]})),
                           attention(s.input({size[0], size[2]}), across, across, 1, s.input({}))};
                     }});
  }
  for (const Shape& size : {Shape{1, 1, 1}, Shape{4, 7, 19}, Shape{5, 2, 139}}) {
    const auto operands = [=](Source& s, int64_t gates) -> Tensors {
      return {s.input({size[0], size[1], gates * size[2]}),
              matrix_transpose(s.weight({gates * size[2], size[2]}) * 0.2),
              s.input({size[1], size[2]})};
    };
    const std::string suffix = fmt::format("{}x{}x{}", size[0], size[1], size[2]);
    cases.push_back({"lstm_" + suffix, "lstm", [=](Source& s) -> Tensors {
                       const Tensors in = operands(s, 4);
                       const Recurrence out = lstm(in[0], in[1], in[2], s.input(in[2].shape()));
                       return {out.sequence, out.hidden, out.cell};
                     }});
    cases.push_back({"gru_" + suffix, "gru", [=](Source& s) -> Tensors {
                       const Tensors in = operands(s, 3);
                       const Tensor bias = s.weight({size[2]});
                       return {gru(in[0], in[1], in[2], bias, true).sequence,
                               gru(in[0], in[1], in[2], bias, false).sequence};
                     }});
  }
  return cases;
}

std::vector<Case> row_cases() {
  std::vector<Case> cases;
  for (const int64_t length : {2, 7, 67, 1031}) {
    const auto add = [&](const std::string& kernel,
                         const std::function<Tensors(const Tensor&, Source&)>& build) {
      cases.push_back({fmt::format("{}_{}", kernel, length), kernel,
                       [=](Source& s) { return build(s.poisoned({5, 19, length}), s); }});
    };
    add("reduce", [](const Tensor& x, Source& s) {
      Tensors results{sum(s.input(x.shape()) + 1, {0, 1, 2}),
                      mean(s.image({2, 75, 16, x.extent(2)}), {2, 3})};
      for (const Axes& axes : {Axes{0}, Axes{1}, Axes{2}, Axes{0, 2}, Axes{0, 1}}) {
        for (const auto reduce : {sum, mean, max, min}) results.push_back(reduce(x, axes, false));
        results.push_back(prod(x * 0.01 + 1, axes));
      }
      return results;
    });
    add("softmax", [](const Tensor& x, Source&) -> Tensors {
      return {softmax(x * 50, -1), softmax(x, 1), log_softmax(x * 50, -1), log_softmax(x, 0)};
    });
    add("normalize", [](const Tensor& x, Source& s) -> Tensors {
      const Shape features{x.extent(2)};
      return {layer_norm(x, 1, 1e-5) * s.weight(features) + s.weight(features),
              layer_norm(x + 1000, 2, 1e-5), rms_norm(x, 1, 1e-6) * 2,
              layer_norm(swap_axes(x, 1, 2), 1, 0.1) + s.input({19})};
    });
  }
  return cases;
}

}  // namespace tercel::testing
