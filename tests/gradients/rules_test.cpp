// Every rule against central differences, to the first and the second order.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "backends/case.h"
#include "core/shapes.h"
#include "graph/adjoints.h"
#include "graph/labels.h"
#include "graph/products.h"
#include "graph/quantized.h"
#include "ops/activations.h"
#include "ops/kernel.h"
#include "ops/normalization.h"
#include "reference/reference.h"
#include "tercel/error.h"
#include "tercel/grad.h"

namespace tercel::testing {
namespace {

using In = const Tensors&;
using Function = std::function<Tensor(In)>;

/// A function of float64 operands with elements in [-1, 1].
struct Rule {
  std::string name;
  std::vector<Shape> shapes;
  Function function;
};

void PrintTo(const Rule& rule, std::ostream* out) { *out << rule.name; }

Tensor list(const std::vector<int64_t>& values) {
  return constant(Array::of({std::ssize(values)}, values));
}

Tensor total(const Tensor& x) { return sum(x, axis_range(0, x.rank())); }

Tensor bytes(const Shape& shape) { return constant(Source().array(shape, DType::u8)); }

/// Moves a first operand so that some of its elements start at exactly 0.
Tensor with_zeros(const Tensor& x) {
  const Array at = Source().array(x.shape(), DType::f64);
  return x - where(less(constant(at), -0.2), constant(at), 0);
}

void add_elementwise(std::vector<Rule>& rules) {
  using Unary = Tensor (*)(const Tensor&);
  for (const Unary f : std::initializer_list<Unary>{
           abs,   negative, sign, floor, ceil,  round,   exp,  sin,  cos,       tanh,       erf,
           expm1, atan,     sinh, cosh,  asinh, sigmoid, silu, gelu, gelu_tanh, hard_swish, relu}) {
    rules.push_back({std::string(operation_name(f(scalar(DType::f64, 1)))), {{24}}, [=](In x) {
                       return f(x[0] * 4);
                     }});
  }
  for (const Unary f : std::initializer_list<Unary>{sqrt, log, log1p, tan, asin, acos, atanh}) {
    rules.push_back({std::string(operation_name(f(scalar(DType::f64, 1)))), {{9}}, [=](In x) {
                       return f(x[0] * 0.4 + 0.5);
                     }});
  }
  using Binary = Tensor (*)(const Operand&, const Operand&);
  for (const Binary f : std::initializer_list<Binary>{operator+, operator-, operator*, operator/,
                                                      pow, remainder, fmod, maximum, minimum}) {
    rules.push_back({std::string(operation_name(f(1, 1))), {{3, 1, 4}, {2, 1}}, [=](In x) {
                       return f(x[0] * 2 + 2.5, x[1] + 2) + f(x[0] + 1.5, -x[1] - 1.5);
                     }});
  }
  rules.insert(
      rules.end(),
      {{"acosh", {{5}}, [](In x) { return acosh(x[0] + 2.5); }},
       {"clip", {{12}}, [](In x) { return clip(x[0], -0.5, 0.25); }},
       {"leaky_relu", {{12}}, [](In x) { return leaky_relu(x[0], 0.1) + leaky_relu(x[0], -2); }},
       {"powers_of_zero", {{9}}, [](In x) { return pow(with_zeros(x[0]), 2) + pow(x[0], 0); }},
       {"softplus_at_zero", {{9}}, [](In x) { return ops::softplus(with_zeros(x[0])); }},
       {"elu_far_out", {{9}}, [](In x) { return ops::elu(x[0] + 1000, 2) + ops::elu(x[0], 2); }},
       {"select",
        {{4, 3}, {3}},
        [](In x) {
          const Tensor some = bitwise_xor(less(x[0], 0), bitwise_or(equal(x[0], 2), isnan(x[0])));
          return where(bitwise_and(some, logical_not(less_equal(x[1], -0.5))), x[0], x[1]);
        }},
       {"cast", {{5}}, [](In x) { return x[0] * cast(cast(x[0] * 4, DType::i32), DType::f64); }}});
}

void add_movement(std::vector<Rule>& rules) {
  rules.insert(
      rules.end(),
      {{"views",
        {{2, 3, 4}},
        [](In x) {
          return broadcast_to(reshape(permute_dims(x[0], {1, 2, 0}), {4, 1, 6}), {2, 4, 3, 6});
        }},
       {"slices",
        {{3, 11}},
        [](In x) {
          return slice(x[0], 1, 1, 3, 4) * slice(x[0], 1, 9, 3, -3) + slice(x[0], 1, 2, 3);
        }},
       {"neighbouring_slices",
        {{7, 2}},
        [](In x) { return slice(x[0], 0, 0, 2) * slice(x[0], 0, 2, 2) * slice(x[0], 0, 4, 2); }},
       {"concat", {{2, 3}, {2, 1}}, [](In x) { return concat(Tensors{x[0], x[1], x[0]}, 1); }},
       {"update", {{2, 5}, {2, 2}}, [](In x) { return update(x[0], x[1], 1, 2); }},
       {"pad", {{3, 4}, {}}, [](In x) { return pad(x[0], {1, -1}, {2, 3}, x[1]); }},
       {"gather",
        {{2, 4, 3}},
        [](In x) { return take(x[0], reshape(list({3, -1, 0, 1}), {2, 2}), 1); }},
       {"sort", {{6}}, [](In x) { return take(x[0], argsort(x[0], 0, 4), 0); }},
       {"empty", {{0, 3}, {3, 2}}, [](In x) { return x[1] + total(matmul(x[0], x[1])); }}});
  for (const Merge merge :
       {Merge::replace, Merge::add, Merge::multiply, Merge::maximum, Merge::minimum}) {
    rules.push_back(
        {fmt::format("scatter_{}", static_cast<int>(merge)), {{5, 3}, {4, 3}}, [=](In x) {
           return scatter(merge == Merge::multiply ? with_zeros(x[0]) : x[0], list({1, -2, 1, 1}),
                          x[1], merge);
         }});
  }
  rules.push_back({"scatter_of_zeros", {{6, 4}, {2, 4}}, [](In x) {
                     return scatter(x[1], list({0, 1, 0, 0, 1, 1}), with_zeros(x[0]),
                                    Merge::multiply);
                   }});
}

void add_reductions(std::vector<Rule>& rules) {
  using Reduce = Tensor (*)(const Tensor&, const Axes&, bool);
  for (const Reduce f : std::initializer_list<Reduce>{sum, prod, mean, max, min}) {
    rules.push_back({std::string(operation_name(f(full(DType::f64, {2}, 1), {0}, true))),
                     {{2, 3, 2}},
                     [=](In x) { return f(x[0], {0, 2}, false); }});
  }
  rules.insert(rules.end(),
               {{"prod_of_zeros", {{8, 3}}, [](In x) { return prod(with_zeros(x[0]), {1}); }},
                {"cumulative_sum", {{2, 5}}, [](In x) { return cumulative_sum(x[0], 1); }},
                {"cumulative_prod", {{5, 2}}, [](In x) { return cumulative_prod(x[0], 0); }},
                {"cumulative_prod_of_zeros",
                 {{4, 5}},
                 [](In x) { return cumulative_prod(with_zeros(x[0]), 1); }},
                {"softmax", {{3, 4}}, [](In x) { return softmax(x[0], 0); }},
                {"log_softmax", {{3, 4}}, [](In x) { return log_softmax(x[0], 1); }},
                {"layer_norm", {{2, 3, 2}}, [](In x) { return layer_norm(x[0], 2, 0.01); }},
                {"rms_norm", {{2, 5}}, [](In x) { return rms_norm(x[0], 1, 0.01); }},
                {"blend",
                 {{2, 4, 3}, {2, 3}},
                 [](In x) {
                   const Tensor indices = constant(Array::of<int64_t>({2, 3}, {0, 1, 3, 1, 1, 2}));
                   return make_node(kind::Blend{1}, {x[0], indices, x[1]}, x[0].dtype(), {2, 3, 3});
                 }},
                {"normalize_slope", {{2, 5}, {2, 5}}, [](In x) {
                   return normalize_slope(x[0], x[1], {1, true, 0.1});
                 }}});
}

void add_windows(std::vector<Rule>& rules) {
  const std::vector<Window> windows{
      square(3, 1, 1),    square(2, 2, 0),
      square(3, 2, 2, 2), {{2, 3, 1, 1, 0}, {4, 2, 1, 0, 3}},
      {{5, 1, 1, 0, 0}},  {{1, 2, 1, 0, 0}, {2, 1, 2, 1, 1}, {2, 2, 1, 0, 1}}};
  for (size_t i = 0; i < windows.size(); ++i) {
    const Window window = windows[i];
    const int64_t groups = i % 3 == 0 ? 1 : 2 * (i % 3);
    Shape image{2, 4};
    Shape weights{4, 4 / groups};
    for (const WindowAxis& axis : window) {
      image.push_back(window.size() == 3 ? 3 : 3 + image.size());
      weights.push_back(axis.size);
    }
    const Shape pooled = sum_pool(full(DType::f64, image, 0), window).shape();
    const auto add = [&](std::string_view name, std::vector<Shape> shapes, Function function) {
      rules.push_back({fmt::format("{}_{}", name, i), std::move(shapes), std::move(function)});
    };
    add("conv", {image, weights}, [=](In x) { return conv(x[0], x[1], window, groups); });
    add("correlate", {image, pooled},
        [=](In x) { return correlate(x[0], x[1], {window, groups}); });
    add("sum_pool", {image}, [=](In x) { return sum_pool(x[0], window); });
    add("max_pool", {image}, [=](In x) { return max_pool(x[0], window); });
    add("unpool", {image, pooled}, [=](In x) { return unpool_largest(x[0], x[1], window); });
  }
}

void add_products(std::vector<Rule>& rules) {
  const Function product = [](In x) { return matmul(x[0], x[1]); };
  const Function attend = [](In x) {
    return attention(x[0], x[1], x[2], 0.7, x.size() > 3 ? x[3] : Tensor());
  };
  const Tensor seen = less_equal(iota(4), expand_dims(iota(3), 1));
  rules.insert(
      rules.end(),
      {{"matmul", {{2, 1, 3, 4}, {3, 4, 2}}, product},
       {"matmul_by_one_matrix", {{2, 3, 4}, {1, 4, 2}}, product},
       {"matmul_of_one_matrix", {{3, 4}, {2, 4, 2}}, product},
       {"matmul_of_vectors", {{4}, {4}}, product},
       {"linear", {{2, 3, 4}, {5, 4}}, [](In x) { return matmul(x[0], matrix_transpose(x[1])); }},
       {"attention", {{2, 3, 2}, {2, 4, 2}, {2, 4, 2}}, attend},
       {"attention_with_shared_keys", {{2, 3, 2}, {4, 2}, {2, 1, 4, 3}}, attend},
       {"attention_with_a_learned_mask", {{2, 3, 2}, {2, 4, 2}, {2, 4, 2}, {3, 4}}, attend},
       {"causal_attention",
        {{3, 2}, {4, 2}, {4, 2}},
        [=](In x) {
          return attention(x[0], x[1], x[2], 1, where(seen, scalar(DType::f64, 0), -HUGE_VAL));
        }},
       {"attention_with_replaced_scores",
        {{3, 2}, {4, 2}, {4, 2}, {4}},
        [=](In x) { return masked_attention({0.5}, x[0], x[1], x[2], x[3], seen); }},
       {"attention_slopes",
        {{3, 2}, {4, 2}, {4, 2}, {3, 2}},
        [](In x) { return concat(attention_slopes({0.5}, {x[0], x[1], x[2]}, x[3]), 0); }},
       {"lstm",
        {{3, 2, 8}, {2, 8}, {2, 2}, {2, 2}},
        [](In x) {
          const Recurrence layer = lstm(x[0], x[1], x[2], x[3]);
          return layer.sequence + layer.cell;
        }},
       {"lstm_with_one_state_twice",
        {{2, 1, 8}, {2, 8}, {2}},
        [](In x) {
          const Tensor state = expand_dims(x[2], 0);
          return lstm(x[0], x[1], state, state).hidden;
        }},
       {"gru",
        {{3, 2, 6}, {2, 6}, {2, 2}, {2}},
        [](In x) {
          return gru(x[0], x[1], x[2], x[3], true).sequence *
                 gru(x[0], x[1], x[2], x[3], false).hidden;
        }},
       {"block_matmul",
        {{2, 30}},
        [](In x) {
          const Tensor scales = constant(Source().array({3, 2}));
          return block_matmul({4, 16}, x[0], bytes({3, 2, 8}), scales, scales * 8);
        }},
       {"integer_kinds", {{2}}, [](In x) {
          const Tensor zero = scalar(DType::u8, 3);
          const Tensor image = bytes({1, 1, 2});
          const Tensor codes = quantize_bytes(cast(image, DType::f32), scalar(DType::f32, 9), zero);
          const Tensor row = reshape(codes, {1, 2});
          const Tensor matrix = bytes({2, 2});
          const Tensor filter = bytes({1, 1, 1});
          const Tensor sums = quantized_layer(matmul(row, matrix), row, matrix, zero, zero) +
                              quantized_layer(conv(image, filter, Window::filled(1, {})), image,
                                              filter, zero, zero);
          const Tensor bits = random_bits(full(DType::u64, {2}, 1), {2});
          return x[0] * (cast(sums, DType::f64) * 1e-3 + cast(bits, DType::f64) * 1e-9);
        }}});
}

const std::vector<Rule>& all_rules() {
  static const std::vector<Rule> rules = [] {
    std::vector<Rule> found;
    for (const auto add :
         {add_elementwise, add_movement, add_reductions, add_windows, add_products}) {
      add(found);
    }
    return found;
  }();
  return rules;
}

Tensors operands_of(const Rule& rule) {
  Source source;
  Tensors operands;
  for (const Shape& shape : rule.shapes) operands.push_back(source.input(shape, DType::f64));
  return operands;
}

double number(const Tensor& x) { return reference::evaluate(x).to_doubles()[0]; }

/// The slope of the number `f` along `direction` in one operand, by its gradient.
Tensor slope(const Function& f, In x, size_t operand, const Tensor& direction) {
  const Tensor gradient = grad(f(x), x[operand]);
  if (!gradient) return scalar(DType::f64, 0);
  EXPECT_EQ(gradient.shape(), x[operand].shape());
  return total(gradient * direction);
}

void expect_slopes(const Function& f, In x, int orders, Source& source) {
  constexpr double step = 1e-6;
  for (size_t i = 0; i < x.size(); ++i) {
    const Tensor direction = constant(source.array(x[i].shape(), DType::f64));
    const auto moved_by = [&](double distance) {
      Tensors moved = x;
      moved[i] = data(reference::evaluate(x[i] + direction * distance));
      return number(f(moved));
    };
    const double expected = (moved_by(step) - moved_by(-step)) / (2 * step);
    SCOPED_TRACE(fmt::format("by operand {}", i));
    EXPECT_NEAR(number(slope(f, x, i, direction)), expected, 1e-6 * (1 + std::abs(expected)));
    if (orders == 1) continue;
    expect_slopes([&](In at) { return slope(f, at, i, direction); }, x, orders - 1, source);
  }
}

class Gradient : public ::testing::TestWithParam<Rule> {};

// The sine makes the seed depend on the operands, so the rule is differentiated by its seed too.
TEST_P(Gradient, AgreesWithDifferences) {
  const Tensors operands = operands_of(GetParam());
  Source source(2);
  const Tensor phases = constant(source.array(GetParam().function(operands).shape(), DType::f64));
  expect_slopes([&](In x) { return total(sin(GetParam().function(x) * 0.25 + phases)); }, operands,
                2, source);
}

INSTANTIATE_TEST_SUITE_P(Rules, Gradient, ::testing::ValuesIn(all_rules()),
                         ::testing::PrintToStringParamName());

template <class Enum>
void expect_all_functions(const std::set<std::string, std::less<>>& names) {
  try {
    for (uint8_t i = 0;; ++i) EXPECT_TRUE(names.contains(name_of(Enum{i}))) << name_of(Enum{i});
  } catch (const std::out_of_range&) {  // NOLINT(bugprone-empty-catch): past the last
  }
}

TEST(Gradients, HaveACaseForEachKindAndFunction) {
  // These two have tests of their own, below.
  std::set<size_t> kinds{kind::Any(kind::Dequantize{}).index(), kind::Any(kind::Custom{}).index()};
  std::set<std::string, std::less<>> names;
  for (const Rule& rule : all_rules()) {
    const Graph graph({rule.function(operands_of(rule))});
    for (const Tensor& x : graph.nodes()) {
      kinds.insert(x.node().kind.index());
      names.emplace(operation_name(x));
    }
  }
  for (size_t i = 0; i < std::variant_size_v<kind::Any>; ++i) EXPECT_TRUE(kinds.contains(i)) << i;
  expect_all_functions<UnaryFunction>(names);
  expect_all_functions<BinaryFunction>(names);
  expect_all_functions<ReduceFunction>(names);
}

TEST(Gradients, ReachTheScaleOfADequantizationThroughACast) {
  const Tensor scale = data(Array::scalar(DType::f64, 0.5));
  const Tensor codes = constant(Array::of<uint8_t>({3}, {1, 9, 200}));
  const Tensor y = dequantize_bytes(codes, cast(scale, DType::f32), scalar(DType::u8, 10));
  EXPECT_EQ(grad(y, scale).dtype(), DType::f64);
  EXPECT_EQ(number(grad(y, scale)), 180);
}

TEST(Gradients, NameAKernelThatHasNone) {
  const Tensor x = Source().input({2});
  const Tensor y = apply_kernel(ops::unique_kernel("grid_sample", {}), {x}, x.dtype(), x.shape());
  try {
    grad(y, x);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::unsupported);
    EXPECT_NE(std::string(error.what()).find("grid_sample"), std::string::npos);
  }
}

TEST(Gradients, FollowPyTorchAtKinksAndTies) {
  using Values = std::vector<double>;
  const Tensor x = data(Array::of<double>({4}, {0, 2, 2, -1}));
  const auto of = [&](const Tensor& y) { return reference::evaluate(grad(y, x)).to_doubles(); };
  EXPECT_EQ(of(relu(x)), (Values{0, 1, 1, 0}));
  EXPECT_EQ(of(abs(x)), (Values{0, 1, 1, -1}));
  EXPECT_EQ(of(leaky_relu(x, 0.5)), (Values{0.5, 1, 1, 0.5}));
  EXPECT_EQ(of(clip(x, 0, 2)), (Values{1, 1, 1, 0}));
  EXPECT_EQ(of(maximum(x, 0)), (Values{0.5, 1, 1, 0}));
  EXPECT_EQ(of(max(x, {0})), (Values{0, 0.5, 0.5, 0}));
  EXPECT_EQ(of(max_pool(reshape(x, {1, 1, 4}), Window::filled(1, {.size = 3}))),
            (Values{0, 2, 0, 0}));
  EXPECT_EQ(of(pow(x, 0)), (Values{0, 0, 0, 0}));
  EXPECT_EQ(of(pow(0, abs(x))), (Values{0, 0, 0, 0}));
  EXPECT_EQ(of(ops::norm(expand_dims(x, 1), 2, {1}, false)), (Values{0, 1, 1, -1}));
  EXPECT_EQ(of(prod(x, {0})), (Values{-4, 0, 0, 0}));
}

}  // namespace
}  // namespace tercel::testing
