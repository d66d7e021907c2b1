// Sorting, scattering, running totals, random bits, and the kernels that take any type.

#include <fmt/core.h>

#include <array>

#include "backends/case.h"

namespace tercel::testing {
namespace {

using enum DType;
constexpr std::array types{f32, f64, i8, i16, i32, i64, u8, u16, u32, u64};

/// Has ties, negative numbers if its type does, and for floats a NaN and both infinities.
Tensor mixed(Source& s, const Shape& shape, DType dtype) {
  if (is_float(dtype)) return cast(round(s.poisoned(shape) * 300), dtype);
  return s.input(shape, dtype) - s.input(shape, dtype);
}

Tensors sorts(Source& s, int64_t length) {
  Tensors results;
  for (const Tensor& x :
       {mixed(s, {3, length}, f32), s.input({2, length}), mixed(s, {2, length}, f64),
        mixed(s, {2, length}, i8), mixed(s, {2, length}, u64),
        cast(iota(length), f32) + s.input({}), less(s.input({length}), 0)}) {
    for (const int64_t count : {int64_t{1}, int64_t{2}, length / 40 + 1, length / 3 + 1, length}) {
      for (const bool descending : {false, true})
        results.push_back(argsort(x, -1, count, descending));
    }
  }
  return results;
}

Tensors sorts_across(Source& s) {
  Tensors results;
  for (const Tensor& x :
       {mixed(s, {2, 21, 9, 61}, f32), s.image({2, 21, 9, 5}), mixed(s, {7, 3, 2, 5}, f16)}) {
    for (const int axis : {0, 1, 2}) {
      results.insert(results.end(),
                     {argsort(x, axis, 1, true), argsort(x, axis, 1), argsort(x, axis, 2, true)});
    }
  }
  return results;
}

Tensors scatters(Source& s, DType dtype) {
  Tensors results;
  for (const int64_t width : {1, 3, 197}) {
    const Tensor indices = s.indices({150}, 40);
    const Tensor updates = mixed(s, {150, width}, dtype);
    const Tensor x = matrix_transpose(s.input({width, 40}, dtype));
    using enum Merge;
    for (const Merge merge : {replace, add, maximum, minimum})
      results.push_back(scatter(x, indices, updates, merge));
    results.push_back(scatter(x, indices, s.input({150, width}, dtype), multiply));
  }
  return results;
}

Tensors running_totals(Source& s, DType dtype) {
  Tensors results;
  const Tensor x = mixed(s, {3, 5, 301}, dtype);
  for (const int axis : {0, 1, 2}) {
    results.insert(results.end(),
                   {cumulative_sum(x, axis), cumulative_sum(swap_axes(x, 0, 2), axis),
                    cumulative_prod(s.input({4, 7, 19}, dtype), axis)});
  }
  return results;
}

Tensors reductions(Source& s, DType dtype) {
  Tensors results;
  const Tensor x = mixed(s, {3, 32, 331}, dtype);
  for (const Axes& axes : {Axes{0}, Axes{1}, Axes{2}, Axes{0, 2}, Axes{0, 1, 2}}) {
    for (const auto reduce : {sum, mean, max, min}) results.push_back(reduce(x, axes, false));
    results.push_back(prod(s.input({2, 3, 4}, dtype), axes));
    results.insert(results.end(), {max(equal(x, 7), axes), min(logical_not(equal(x, 7)), axes)});
  }
  return results;
}

Tensors pools(Source& s, DType dtype) {
  Tensors results;
  const Window volume{{2, 2}, {3, 1, 2, 2, 1}, {3, 2, 1, 4, 1}};
  for (const Tensor& x : {mixed(s, {2, 3, 5, 7, 9}, dtype), mixed(s, {1, 9, 2, 4, 1}, dtype),
                          permute_dims(mixed(s, {1, 4, 5, 6, 19}, dtype), {0, 4, 1, 2, 3})}) {
    results.insert(results.end(), {max_pool(x, volume), sum_pool(x, volume)});
  }
  for (const WindowAxis& across :
       {WindowAxis{3, 1, 2, 19, 1}, WindowAxis{2, 2}, WindowAxis{3, 3}}) {
    const Tensor x = mixed(s, {1, 2, 3, 4, 71}, dtype);
    const Window window{{2, 1, 1, 2, 0}, {3, 2, 1, 1, 1}, across};
    results.insert(results.end(), {max_pool(x, window), sum_pool(x, window)});
  }
  results.push_back(sum_pool(mixed(s, {1, 1, 40}, dtype), {{5, 3, 2, 1, 1}}));
  return results;
}

Tensors block_matrices(Source& s) {
  const auto row = [&](const Tensor& x) {
    return concat(std::array{slice(x, 3, 2, 2, -1), x, s.input({2, 5, x.extent(2), 1})}, 3);
  };
  const Tensor shared = row(s.image({2, 5, 1, 7}));
  const Tensor blocks =
      concat(std::array{row(s.image({2, 5, 6, 7})), shared, row(s.weight({2, 5, 2, 7}))}, 2);
  return {concat(std::array{blocks, s.input({1, 5, 9, 10})}, 0), shared};
}

Tensors random_words(Source&) {
  Tensors results;
  const Tensor key = data(Array::of<uint64_t>({2}, {0x299f31d0a4093822, 0x0370734413198a2e}));
  for (const int64_t count : {1, 31, 64, 50021}) results.push_back(random_bits(key, {count}));
  return results;
}

}  // namespace

std::vector<Case> selection_cases() {
  std::vector<Case> cases{{"sort_across", "sort", sorts_across},
                          {"block_matrices", "concat", block_matrices},
                          {"random_bits", "random", random_words}};
  for (const int64_t length : {3, 67, 1531}) {
    cases.push_back(
        {fmt::format("sort_{}", length), "sort", [=](Source& s) { return sorts(s, length); }});
  }
  using Build = Tensors (*)(Source&, DType);
  for (const auto& [kernel, build] : {std::pair<std::string, Build>{"scatter", scatters},
                                      {"cumulative", running_totals},
                                      {"reduce", reductions},
                                      {"pool", pools}}) {
    for (const DType dtype : types) {
      cases.push_back({fmt::format("{}_{}", kernel, name_of(dtype)), kernel,
                       [build = build, dtype](Source& s) { return build(s, dtype); }});
    }
  }
  return cases;
}

}  // namespace tercel::testing
