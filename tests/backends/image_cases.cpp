// Convolutions and pools.

#include "backends/case.h"
#include "core/fail.h"

namespace tercel::testing {
namespace {

Tensor convolved(Source& s, const Tensor& x, int64_t outputs, const Window& window,
                 int64_t groups = 1) {
  Shape weights{outputs, x.extent(1) / groups};
  Shape bias{outputs};
  for (const WindowAxis& axis : window) {
    weights.push_back(axis.size);
    bias.push_back(1);
  }
  return conv(x, s.weight(weights), window, groups) + s.weight(bias);
}

}  // namespace

std::vector<Case> image_cases() {
  std::vector<Case> cases;
  cases.push_back({"windows", "conv", [](Source& s) -> Tensors {
                     const Tensor x = s.image({2, 6, 13, 11});
                     return {convolved(s, x, 21, square(1, 1, 0)),
                             convolved(s, x, 67, square(1, 2, 0)),
                             convolved(s, x, 9, square(3, 2, 1)),
                             convolved(s, x, 9, square(3, 1, 2, 2)),
                             convolved(s, x, 5, {{2, 3, 1, 0, 4}, {5, 1, 2, 3, 0}}),
                             convolved(s, x, 15, square(3, 1, 1), 3),
                             convolved(s, x, 12, square(3, 1, 1), 6),
                             conv(x, s.input({7, 6, 2, 2}), square(2, 2, 0))};
                   }});
  cases.push_back(
      {"ranks", "conv", [](Source& s) -> Tensors {
         return {convolved(s, s.input({2, 5, 41}), 19, {{5, 2, 1, 2, 1}}),
                 convolved(s, s.input({1, 3, 5, 6, 7}), 9, Window::filled(3, {3, 1, 1, 1, 1}))};
       }});
  cases.push_back({"regions", "conv", [](Source& s) -> Tensors {
                     const Tensor x = s.image({2, 70, 17, 19});
                     const Tensor wide = s.image({1, 32, 95, 97});
                     return {
                         relu(convolved(s, x, 41, square(3, 1, 9, 9)) + s.input({2, 41, 17, 19})),
                         convolved(s, x, 41, square(3, 1, 20, 20)),
                         convolved(s, x, 41, {{5, 2, 7, 20, 9}, {2, 1, 11, 3, 11}}),
                         silu(convolved(s, wide, 8, square(3, 2, 1), 4))};
                   }});
  cases.push_back(
      {"joins", "concat", [](Source& s) {
         Tensors features{max_pool(s.image({2, 19, 12, 11}), square(3, 1, 1))};
         for (const int64_t size : {3, 1, 3}) {
           features.push_back(
               silu(convolved(s, relu(concat(features, 1) * 0.1), 35, square(size, 1, size / 2))));
         }
         const Tensor depthwise = convolved(s, features[1], 35, square(3, 1, 1), 35);
         const Tensor inner = concat(Tensors{depthwise, s.input({2, 3, 12, 11}), depthwise}, 1);
         const Tensor stacked =
             concat(Tensors{expand_dims(features[1], 4), expand_dims(features[2], 4)}, 4);
         const Tensor shuffled = swap_axes(
             reshape(concat(Tensors{features[2], features[1]}, 1), {2, 2, 35, 12, 11}), 1, 2);
         return Tensors{concat(features, 1),
                        features[3],
                        concat(Tensors{features[0], inner, inner + 1}, 1),
                        reshape(stacked, {2, 35, 12, 22}),
                        reshape(shuffled, {2, 70, 12, 11}),
                        convolved(s, features[3], 35, square(1, 1, 0)) + features[2]};
       }});
  cases.push_back({"squeeze_excite", "pack", [](Source& s) -> Tensors {
                     const Tensor x = s.image({1, 21, 15, 13});
                     return {convolved(s, x * sigmoid(mean(x, {2, 3}, true)), 9, square(1, 1, 0))};
                   }});
  cases.push_back({"stem", "conv", [](Source& s) -> Tensors {
                     return {relu(convolved(s, s.poisoned({1, 3, 61, 47}), 33, square(7, 2, 3)))};
                   }});
  cases.push_back({"deep", "conv", [](Source& s) -> Tensors {
                     return {relu(convolved(s, s.image({1, 211, 7, 9}), 70, square(3, 2, 1)))};
                   }});
  for (const Shape& size : {Shape{1, 37, 16, 15}, Shape{3, 141, 7, 8}, Shape{1, 33, 43, 39},
                            Shape{1, 83, 7, 7}, Shape{1, 69, 8, 11}}) {
    cases.push_back(
        {fmt::format("winograd_{}x{}", size[1], size[2]), "winograd", [=](Source& s) -> Tensors {
           return {convolved(s, s.image(size), 75, square(3, 1, 1)),
                   convolved(s, s.poisoned(size), 33, {{3, 1, 1, 0, 3}, {3, 1, 1, 2, 0}})};
         }});
  }
  for (const int64_t taps : {2, 3, 4, 5, 6, 7, 11}) {
    cases.push_back(
        {fmt::format("winograd_line_{}", taps), "winograd lines", [=](Source& s) -> Tensors {
           return {
               convolved(s, s.image({2, 130, 101}), 139, {{taps, 1, 1, taps / 2, taps / 2}}),
               convolved(s, s.poisoned({1, 70, 200}), 75, {{taps, 1, 3, 0, 40}}),
               convolved(s, s.poisoned({1, 70, 30, 5}), 75, {{taps, 1, 1, 1, 2}, {1, 2, 1, 0, 0}}),
               convolved(s, s.image({1, 70, 7, 31}), 75, {{2, 2, 3, 4, 1}, {taps, 1, 2, 3, 9}})};
         }});
  }
  cases.push_back({"winograd_line_epilogues", "winograd lines", [](Source& s) {
                     const auto layer = [&] {
                       return conv(s.image({2, 64, 83}), s.weight({67, 64, 5}) * 0.1,
                                   {{5, 1, 1, 2, 2}});
                     };
                     return with_epilogues(s, layer, {67, 1});
                   }});
  cases.push_back({"winograd_epilogues", "winograd", [](Source& s) {
                     const auto layer = [&] {
                       return conv(s.image({2, 32, 11, 12}), s.weight({35, 32, 3, 3}) * 0.1,
                                   square(3, 1, 1));
                     };
                     return with_epilogues(s, layer, {35, 1, 1});
                   }});
  return cases;
}

std::vector<Case> channel_cases() {
  std::vector<Case> cases;
  for (const int64_t channels : {3, 21, 75}) {
    cases.push_back({fmt::format("depthwise_{}", channels), "depthwise", [=](Source& s) {
                       const Tensor x = s.image({2, channels, 23, 19});
                       Tensors results{convolved(s, s.poisoned({2, channels, 45}), channels,
                                                 {{9, 1, 1, 8, 0}}, channels)};
                       for (const Window& window :
                            {square(3, 1, 1), square(3, 2, 1), square(5, 1, 2), square(5, 2, 0),
                             square(7, 1, 3), square(3, 1, 4, 3), square(2, 5, 9),
                             square(1, 1, 0)}) {
                         results.push_back(convolved(s, x, channels, window, channels));
                       }
                       return results;
                     }});
    cases.push_back(
        {fmt::format("expanded_depthwise_{}", channels), "conv+depthwise", [=](Source& s) {
           Tensors results;
           for (const Window& window : {square(3, 1, 1), square(5, 2, 2), square(3, 4, 7)}) {
             const Tensor wide = convolved(s, s.image({2, 7, 61, 29}), channels, square(1, 1, 0));
             results.push_back(relu(convolved(s, silu(wide), channels, window, channels)));
           }
           return results;
         }});
    cases.push_back({fmt::format("pool_{}", channels), "pool", [=](Source& s) -> Tensors {
                       const Tensor x = s.poisoned({2, channels, 23, 19});
                       return {max_pool(x, square(3, 2, 1)), sum_pool(x, square(2, 1, 0)),
                               max_pool(x, square(3, 1, 3, 2)), sum_pool(x, square(2, 3, 4)),
                               max_pool(s.input({2, channels, 31}), {{4, 3, 1, 0, 2}})};
                     }});
  }
  cases.push_back({"wide_pools", "pool", [](Source& s) -> Tensors {
                     const Tensor x = s.image({2, 21, 13, 11});
                     return {max_pool(x, square(9, 1, 4)), sum_pool(x, square(7, 1, 2)),
                             max_pool(s.poisoned({1, 2, 77}), {{3, 2, 2, 1, 1}}),
                             sum_pool(s.poisoned({2, 3, 9, 37}), square(3, 2, 1))};
                   }});
  cases.push_back(
      {"narrow_groups", "depthwise", [](Source& s) {
         Tensors results{convolved(s, s.poisoned({2, 5, 31}), 5, {{3, 1, 1, 1, 1}}, 5)};
         for (const auto& [inputs, outputs] :
              {std::pair{1, 2}, {2, 2}, {1, 8}, {3, 4}, {4, 4}, {4, 8}}) {
           for (const int64_t groups : {3, 37}) {
             const Tensor x = s.image({2, groups * inputs, 13, 9});
             results.push_back(convolved(s, x, groups * outputs, square(3, 1, 1), groups));
             results.push_back(
                 convolved(s, s.poisoned(x.shape()), groups * outputs, square(3, 2, 2, 2), groups));
           }
         }
         return results;
       }});
  cases.push_back(
      {"blends", "blend", [](Source& s) {
         Tensors results;
         for (const Tensor& x :
              {s.poisoned({2, 5, 9, 23}), s.image({1, 83, 7, 6}), s.image({1, 3, 40, 31})}) {
           for (const int axis : {2, 3}) {
             for (const int64_t taps : {2, 5}) {
               Shape shape = x.shape();
               shape[axis] = 11 * taps;
               const Tensor indices = abs(s.indices({taps, shape[axis]}, x.extent(axis) - 1));
               results.push_back(make_node(
                   kind::Blend{axis}, {x, indices, s.weight(indices.shape())}, x.dtype(), shape));
             }
           }
         }
         return results;
       }});
  cases.push_back({"dense_block", "copy", [](Source& s) -> Tensors {
                     Tensors features{s.image({2, 5, 9, 7}) * 2};
                     for (int layer = 0; layer < 4; ++layer) {
                       features.push_back(
                           convolved(s, relu(concat(features, 1)), 3, square(3, 1, 1)));
                     }
                     return {concat(features, 1), features[0] + 1};
                   }});
  cases.push_back({"depthwise_epilogues", "depthwise", [](Source& s) {
                     const auto layer = [&] {
                       return conv(s.image({2, 19, 9, 11}), s.weight({19, 1, 3, 3}),
                                   square(3, 1, 1), 19);
                     };
                     return with_epilogues(s, layer, {19, 1, 1});
                   }});
  return cases;
}

}  // namespace tercel::testing
