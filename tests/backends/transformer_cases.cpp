// Cases on weights that are quantized in blocks, and on masked attention.

#include <cmath>
#include <limits>

#include "backends/case.h"
#include "core/fail.h"
#include "core/shapes.h"
#include "graph/products.h"

namespace tercel::testing {
namespace {

enum class Zeros : uint8_t { common, bytes, floats };

Tensor random_bytes(Source& s, const Shape& shape, int64_t most) {
  const Array values = Array::uninitialized(DType::u8, shape);
  for (uint8_t& value : values.values<uint8_t>()) value = s.between(0, most);
  return constant(values);
}

Tensor block_layer(Source& s, const kind::BlockMatMul& form, const Tensor& a, int64_t columns,
                   Zeros zeros = Zeros::common) {
  const Shape blocks{columns, ceil_div(a.extent(-1), form.block)};
  const Tensor middle = full(DType::f32, blocks, 1 << (form.bits - 1));
  const Tensor points = zeros == Zeros::common ? middle
                        : zeros == Zeros::floats
                            ? middle + s.weight(blocks)
                            : cast(random_bytes(s, blocks, (1 << form.bits) - 1), DType::f32);
  const Tensor codes = random_bytes(s, {columns, blocks[1], form.block * form.bits / 8}, 255);
  return block_matmul(form, a, codes, s.weight(blocks) / (1 << form.bits), points);
}

void add_block_cases(std::vector<Case>& cases, bool rounds) {
  const std::string kernel = rounds ? "block_matmul_int8" : "block_matmul";
  for (const int bits : {2, 4, 8}) {
    cases.push_back(
        {fmt::format("{}_of_{}_bits", kernel, bits), kernel, [=](Source& s) -> Tensors {
           const auto layer = [&](int64_t block, const Shape& a, int64_t columns, Zeros zeros) {
             return block_layer(s, {bits, block, rounds}, s.input(a), columns, zeros);
           };
           return {
               layer(32, {1, 300}, 150, Zeros::common),  layer(16, {5}, 1, Zeros::bytes),
               layer(64, {2, 129}, 65, Zeros::bytes),    layer(128, {7, 256}, 17, Zeros::floats),
               layer(16, {3, 11, 70}, 83, Zeros::bytes), layer(32, {19, 1100}, 33, Zeros::floats),
               layer(1024, {50, 600}, 9, Zeros::common)};
         }});
  }
  cases.push_back({kernel + "_with_epilogues", kernel, [=](Source& s) {
                     Tensors results;
                     for (const int64_t rows : {3, 17}) {
                       const auto layer = [&] {
                         return block_layer(s, {4, 32, rounds}, s.input({rows, 40}), 75);
                       };
                       const Tensors some = with_epilogues(s, layer, {75});
                       results.insert(results.end(), some.begin(), some.end());
                     }
                     return results;
                   }});
  cases.push_back({kernel + "_on_extremes", kernel, [=](Source& s) -> Tensors {
                     const auto layer = [&](const Tensor& a) {
                       return block_layer(s, {4, 32, rounds}, a, 20, Zeros::bytes);
                     };
                     return {layer(s.poisoned({6, 70})), layer(s.poisoned({20, 70})),
                             layer(s.input({2, 70}) * 0), layer(s.input({2, 70}) * 0x1p110),
                             layer(matrix_transpose(s.input({70, 2})))};
                   }});
}

/// Attention as exporters spell it, over `mask(scores)`. Some keys are not finite.
Tensors spelled_attention(Source& s, bool guarded, const std::function<Tensor(Tensor)>& mask) {
  Tensors results;
  for (const int64_t queries : {1, 29}) {
    for (const Tensor& key : {s.input({2, 3, 19, 8}), s.poisoned({2, 3, 19, 8})}) {
      const Tensor scores = matmul(s.input({2, 3, queries, 8}), matrix_transpose(key)) * 0.5;
      const Tensor weights = softmax(mask(scores), -1);
      results.push_back(
          matmul(guarded ? where(isnan(weights), 0, weights) : weights, s.input({2, 3, 19, 5})));
    }
  }
  return results;
}

/// Some queries have no key left.
Tensor coins(Source& s, const Tensor& scores) {
  const Shape shape{2, 1, scores.extent(2), scores.extent(3)};
  return less(s.input(shape), s.input({2, 1, scores.extent(2), 1}) * 2);
}

/// Long enough that the kernel looks for keys to leave out, which some of these must not let it.
Tensors attention_with_hidden_keys(Source& s) {
  const Shape shape{1, 150, 4};
  const Tensor position = expand_dims(iota(150), -1);
  const Tensor is_last = equal(position, 149);
  const Tensor causal = less_equal(iota(150), position);
  const Tensor padded_before = bitwise_and(causal, greater(iota(150), 30));
  const Tensor q = s.input(shape);
  const Tensor k = s.input(shape);
  const Tensor v = s.input(shape);
  Tensors results;
  for (const double filler : {-HUGE_VAL, double{std::numeric_limits<float>::lowest()}, -1e4}) {
    const Tensor mask = where(causal, 0, filler);
    results.insert(results.end(), {attention(q, k, v, 0.5, mask),
                                   attention(q, k, v, 0.5, where(less(iota(150), 70), 0, filler)),
                                   attention(q, k * where(is_last, 1e9, 1), v, 0.5, mask),
                                   attention(q, where(is_last, NAN, k), v, 0.5, mask),
                                   attention(q, k, where(is_last, INFINITY, v), 0.5, mask),
                                   attention(s.poisoned(shape), k, v, 0.5, mask),
                                   attention(q * 0, k, v, 0.5, where(padded_before, 0, filler))});
  }
  return results;
}

}  // namespace

std::vector<Case> transformer_cases() {
  std::vector<Case> cases{{"attention_with_hidden_keys", "attention", attention_with_hidden_keys}};
  for (const bool rounds : {false, true}) add_block_cases(cases, rounds);
  for (const bool guarded : {false, true}) {
    const std::string prefix = guarded ? "guarded_attention" : "attention";
    const auto add = [&](const std::string& name, Tensor (*mask)(Source&, const Tensor&)) {
      cases.push_back({prefix + name, "attention", [=](Source& s) {
                         return spelled_attention(s, guarded,
                                                  [&](const Tensor& x) { return mask(s, x); });
                       }});
    };
    add("_with_an_added_mask",
        [](Source& s, const Tensor& x) { return x + where(coins(s, x), 0, -INFINITY); });
    add("_with_a_chosen_mask",
        [](Source& s, const Tensor& x) { return where(coins(s, x), -INFINITY, x); });
    add("_with_both_masks", [](Source& s, const Tensor& x) {
      return where(coins(s, x), x, std::numeric_limits<float>::lowest()) + s.input({19});
    });
  }
  return cases;
}

}  // namespace tercel::testing
