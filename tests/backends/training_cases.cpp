// Cases on the kernels that a backward pass needs.

#include <cmath>

#include "backends/case.h"
#include "graph/adjoints.h"

namespace tercel::testing {
namespace {

Tensor correlation(Source& s, const Tensor& x, int64_t outputs, const Window& window,
                   int64_t groups = 1) {
  Shape shape = sum_pool(x, window).shape();
  shape[1] = outputs;
  return correlate(x, shape.size() == 4 ? s.image(shape) : s.input(shape), {window, groups});
}

Tensor outer_products(Source& s, int64_t rows, int64_t depth, int64_t columns) {
  return matmul(matrix_transpose(s.input({depth, rows})), s.input({depth, columns}));
}

Tensors correlations(Source& s) {
  return {correlation(s, s.input({9, 1, 20, 20}), 16, square(3, 1, 1)),
          correlation(s, s.image({3, 7, 9, 8}), 70, square(3, 2, 1)),
          correlation(s, s.image({2, 6, 7, 7}), 9, square(2, 1, 2, 3), 3),
          correlation(s, s.image({5, 70, 8, 6}), 70, square(3, 1, 1), 70),
          correlation(s, s.image({2, 4, 5, 5}), 8, square(3, 1, 0), 4),
          correlation(s, s.image({1, 20, 1, 1}), 33, square(1, 1, 0)),
          correlation(s, s.input({2, 3, 30}), 5, Window::filled(1, {4, 3, 1, 0, 2})),
          correlation(s, s.input({2, 2, 4, 5, 6}), 3, Window::filled(3, {2, 1, 1, 1, 0}))};
}

Tensors unpoolings(Source& s) {
  const auto unpooled = [&](const Tensor& x, const Window& window) {
    return unpool_largest(x, s.input(max_pool(x, window).shape()), window);
  };
  return {unpooled(s.image({5, 35, 9, 8}), square(2, 2, 0)),
          unpooled(round(s.input({2, 17, 9, 9})), square(3, 2, 1)),
          unpooled(s.poisoned({1, 3, 6, 7}), square(2, 1, 3, 2)),
          unpooled(s.input({2, 4, 11}), Window::filled(1, {2, 3, 1, 0, 0}))};
}

Tensors slopes_of_attention(Source& s) {
  const auto slopes = [&](int64_t queries, int64_t keys, int64_t features, const Tensor& mask) {
    const auto heads = [&](int64_t count) {
      return swap_axes(s.input({2, count, 3, features}), 1, 2);
    };
    Tensors operands{heads(queries), heads(keys), heads(keys)};
    if (mask) operands.push_back(mask);
    return concat(attention_slopes({0.3, true}, operands, heads(queries)), 2);
  };
  const Tensor earlier = where(less(iota(20), expand_dims(iota(20), 1)), 0, -HUGE_VAL);
  return {slopes(80, 70, 16, {}), slopes(1, 1, 1, {}), slopes(7, 19, 70, s.input({2, 1, 1, 19})),
          slopes(20, 20, 8, earlier), slopes(5, 3, 4, s.input({5, 1}))};
}

}  // namespace

std::vector<Case> training_cases() {
  return {
      {"correlate", "correlate", correlations},
      {"winograd_correlate", "winograd_correlate",
       [](Source& s) -> Tensors {
         return {correlation(s, s.image({4, 17, 14, 11}), 20, square(3, 1, 1)),
                 correlation(s, s.input({17, 67, 7, 8}), 16, square(3, 1, 0)),
                 correlation(s, s.image({1, 16, 23, 22}), 70, {{3, 1, 1, 0, 2}, {3, 1, 1, 2, 1}}),
                 correlation(s, s.poisoned({4, 16, 12, 12}), 18, square(3, 1, 1))};
       }},
      {"unpool", "unpool", unpoolings},
      {"attention_slopes", "attention_slopes", slopes_of_attention},
      {"outer_products", "matmul",
       [](Source& s) -> Tensors {
         return {outer_products(s, 13, 3000, 21), outer_products(s, 300, 5, 500),
                 outer_products(s, 2, 130, 1), outer_products(s, 50, 700, 65)};
       }},
      {"outer_products_with_epilogues", "matmul",
       [](Source& s) {
         Tensors results = with_epilogues(s, [&] { return outer_products(s, 9, 20, 70); }, {70});
         results.push_back(outer_products(s, 9, 2600, 20) * 0.1 + s.input({9, 20}));
         return results;
       }},
      {"normalize_slope", "normalize_slope",
       [](Source& s) -> Tensors {
         return {normalize_slope(s.input({40, 77}) + 3, s.input({40, 77}), {1, true, 1e-5}),
                 normalize_slope(s.image({2, 3, 4, 5}), s.input({2, 3, 4, 5}), {2, false, 1e-5})};
       }},
  };
}

}  // namespace tercel::testing
