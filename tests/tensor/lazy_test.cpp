#include <cmath>
#include <thread>

#include "graph/node.h"
#include "support/tensors.h"
#include "tercel/operation.h"

namespace tercel {
namespace {

/// Copies its operand, and counts its runs.
Operation counter(int& runs) {
  return Operation({.name = "count",
                    .shape_rule = [](auto operands) { return std::vector{operands[0]}; },
                    .cpu =
                        [&runs](auto operands, auto results) {
                          ++runs;
                          std::ranges::copy(operands[0].bytes(), results[0].data());
                        }});
}

std::weak_ptr<Node> watch(const Tensor& x) { return Node::pointer_of(x); }

TEST(Lazy, ComputesWhatIsHeldOnceAndNeverOverwritesIt) {
  int runs = 0;
  const Tensor x = floats({1, 2});
  const Tensor shared = counter(runs)({x})[0] + 1;
  const Tensor a = shared * 2;
  const Tensor b = shared * 3;
  EXPECT_EQ(runs, 0);
  EXPECT_EQ(read(a), (Doubles{4, 6}));
  EXPECT_TRUE(is_computed(shared));
  EXPECT_FALSE(is_computed(b));
  EXPECT_EQ(read(b), (Doubles{6, 9}));
  for (int round = 0; round < 10; ++round) compute(a * round);
  evaluate(a).values<float>()[0] = 99;
  EXPECT_EQ(read(a), (Doubles{4, 6}));
  EXPECT_EQ(read(shared), (Doubles{2, 3}));
  EXPECT_EQ(read(x), (Doubles{1, 2}));
  EXPECT_EQ(runs, 1);
}

TEST(Lazy, FusesAHeldChainOnceAndThenKeepsIt) {
  const Tensor x = floats({1, 2});
  EXPECT_EQ(report_graph(std::vector{relu(x * x + 1) - x}).plan.kernels.size(), 1);
  const Tensor held = x * 2;
  EXPECT_EQ(read(held + 1), (Doubles{3, 5}));
  EXPECT_FALSE(is_computed(held));
  EXPECT_EQ(read(held + 2), (Doubles{4, 6}));
  EXPECT_TRUE(is_computed(held));

  Tensor state = x;
  for (int round = 0; round < 9; ++round) {
    state = state + 1;
    EXPECT_LE(report_graph(std::vector{state}).kernels_saved, 1);
    compute(sum(state, {0}));
  }
}

TEST(Lazy, DropsHistoryUnlessItWasRecorded) {
  for (const bool records : {false, true}) {
    const ModeScope scope = record(records);
    Tensor x = floats({1});
    const auto leaf = watch(x);
    x = exp(x * 0) + 1;
    EXPECT_EQ(read(x), Doubles{2});
    EXPECT_EQ(leaf.expired(), !records);
  }
}

TEST(Lazy, LeavesGraphsOverDataAndModelsAsTheyWere) {
  const Array values = float_list({1, 2});
  const Tensor doubled = data(values) * 2;
  EXPECT_EQ(evaluate(doubled).to_doubles(), (Doubles{2, 4}));
  values.values<float>()[0] = 5;
  EXPECT_EQ(evaluate(doubled).to_doubles(), (Doubles{10, 4}));

  const Tensor weights = constant(float_list({1, 2})) * 3;
  const Tensor x = floats({1, 1});
  const Tensor y = x * weights;
  const Model model({{"x", x}}, {{"y", y}});
  compute(std::vector{weights, y});
  EXPECT_TRUE(is_constant(weights));
  EXPECT_EQ(first_output(model, {{"x", float_list({2, 3})}}), (Doubles{6, 18}));
}

TEST(Lazy, ALongLoopComputesByItselfAndReusesPlans) {
  const int64_t plans = tensor_stats().plans_made;
  Tensor x = zeros(DType::f32, {3});
  const auto first = watch(x);
  for (int round = 0; round < 30000; ++round) x = abs(x + 2) - 1;
  EXPECT_TRUE(first.expired());
  EXPECT_EQ(read(x), Doubles(3, 30000));
  EXPECT_LE(tensor_stats().plans_made - plans, 4);
}

TEST(Lazy, PendingWorkPinsLimitedMemory) {
  const Array block = Array::zeros(DType::f32, {4 << 20});
  Tensor total = zeros(DType::f32, {});
  std::vector<std::weak_ptr<Node>> terms;
  for (int round = 0; round < 40; ++round) {
    const Tensor term = adopt(block);
    terms.push_back(watch(term));
    total = total + sum(term, {0});
    EXPECT_LE(std::ranges::count(terms, false, &std::weak_ptr<Node>::expired), 12);
  }
}

TEST(Lazy, ANumberThatChangesNeedsNoNewPlans) {
  const Tensor x = floats({1, 2, 3, 4, 5, 6, 7});
  const int64_t plans = tensor_stats().plans_made;
  for (int round = 0; round < 20; ++round) {
    EXPECT_EQ(read(pow(x * round, round % 2) + 0.5)[1], (round % 2 == 1 ? 2 * round : 1) + 0.5);
  }
  EXPECT_LE(tensor_stats().plans_made - plans, 4);
}

TEST(Lazy, BatchesShareAPlanAndKeepTheirHistory) {
  const Tensor rows = reshape(arange(DType::f32, 0, 20), {10, 2});
  compute(rows);
  const int64_t plans = tensor_stats().plans_made;
  for (int first = 0; first < 9; ++first) {
    EXPECT_EQ(read(sum(slice(rows, 0, first, 2), {0, 1})), Doubles{8.0 * first + 6});
  }
  EXPECT_LE(tensor_stats().plans_made - plans, 1);
  EXPECT_EQ(read(grad(slice(rows, 0, 1, 1) * 3, rows))[2], 3);
  const Tensor dropped = slice(rows, 0, 1, 1) * 3;
  compute(dropped);
  EXPECT_REFUSAL(bad_input, "dropped", grad(dropped, rows));
}

TEST(Lazy, ThreadsMayShareTensors) {
  for (int round = 0; round < 50; ++round) {
    const Tensor x = floats({1, 2});
    const Tensor shared = (x + 1) * 2;
    std::vector<std::jthread> threads;
    for (int id = 1; id <= 4; ++id) {
      threads.emplace_back([&, id] {
        const Tensor own = floats({1, 1});
        EXPECT_EQ(read(grad(shared * own * id, own)), (Doubles{4.0 * id, 6.0 * id}));
        EXPECT_EQ(read(shared), (Doubles{4, 6}));
      });
    }
  }
}

TEST(Modes, AllGiveTheSameValues) {
  for (const Modes& some : all_modes()) {
    const ModeScope scope(some);
    const Tensor w = reshape(arange(DType::f32, 0, 4), {2, 2});
    const auto [value, gradients] = value_and_grad(
        [&](auto x) { return sum(relu(matmul(x[0], matrix_transpose(w)) - 3) * 2, {0}); },
        std::vector{floats({1, 2})});
    EXPECT_EQ(is_computed(value), some.eager);
    EXPECT_EQ(is_computed(gradients[0]), some.eager);
    EXPECT_EQ(read(value), Doubles{10});
    EXPECT_EQ(read(gradients[0]), (Doubles{4, 6}));
  }
}

TEST(Modes, FusedArithmeticMatchesItsSteps) {
  const Generator generator(3);
  const Tensor a = uniform(DType::f32, {3, 437}, 1, 2, generator);
  const Tensor b = uniform(DType::f32, {437}, 3, 4, generator);
  const auto values = [&](bool fuses) {
    const ModeScope scope({.fuse = fuses});
    const Tensor p = a * b;
    const Tensor q = b / (a - p * p);
    return evaluate(minimum(b, maximum(a, sqrt(abs(-q)) * b)) - relu(exp(q) - p / b + a) / p + q);
  };
  EXPECT_EQ(values(true).to_doubles(), values(false).to_doubles());
}

TEST(Modes, CachedLoopsAllocateNoBuffersAndMakeNoPlans) {
  for (const Modes& some : all_modes()) {
    if (some.record) continue;
    const ModeScope scope(some);
    Tensor x = ones(DType::f32, {64, 64});
    const auto allocated_in = [&](int rounds) {
      const TensorStats before = tensor_stats();
      for (int round = 0; round < rounds; ++round) compute(x = tanh(matmul(x, x)) + 1);
      return std::pair(tensor_stats().buffers_allocated - before.buffers_allocated,
                       tensor_stats().plans_made - before.plans_made);
    };
    allocated_in(3);
    const auto [buffers, plans] = allocated_in(5);
    EXPECT_EQ(buffers == 0, some.cached);
    EXPECT_EQ(plans, 0);
  }
}

TEST(Modes, TheReportCountsWhatFusionAndSharingSave) {
  const Tensor x = tensor(Array::zeros(DType::f32, {256}));
  const std::vector y{sin(cos(exp(tanh(abs(x)))))};
  const auto report = [&](const Modes& some) {
    const ModeScope scope(some);
    const GraphReport found = report_graph(y);
    return std::tuple(found.plan.kernels.size(), found.kernels_saved, found.bytes_saved);
  };
  EXPECT_EQ(report({}), std::tuple(1, 4, 4096));
  EXPECT_EQ(report({.fuse = false}), std::tuple(5, 0, 2048));
  EXPECT_EQ(report({.fuse = false, .share_buffers = false}), std::tuple(5, 0, 0));
  EXPECT_FALSE(is_computed(y[0]));
}

TEST(Creation, GivesTheValuesItNames) {
  const Array values = float_list({1, 2});
  const Tensor copy = tensor(values);
  values.values<float>()[0] = 7;
  EXPECT_EQ(read(copy), (Doubles{1, 2}));
  EXPECT_EQ(read(full(DType::i8, {2}, -3, "cpu")), (Doubles{-3, -3}));
  EXPECT_EQ(read(eye(DType::f32, 2, 3, 1)), (Doubles{0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(read(arange(DType::i32, 5, 0, -2)), (Doubles{5, 3, 1}));
  EXPECT_EQ(read(arange(DType::f32, 0, 1, 0.25)), (Doubles{0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(arange(DType::f32, 3, 1).size(), 0);
  EXPECT_REFUSAL(bad_input, "steps of 0", arange(DType::f32, 0, 1, 0));
  EXPECT_REFUSAL(no_device, "cuda", zeros(DType::f32, {1}, "cuda:99"));
}

TEST(Creation, DrawsFollowTheSeedAndTheDistribution) {
  const Generator generator(7);
  const Doubles first = read(randn(DType::f32, {100000}, generator));
  const int64_t plans = tensor_stats().plans_made;
  EXPECT_NE(read(randn(DType::f32, {100000}, generator)), first);
  generator.seed(7);
  EXPECT_EQ(read(randn(DType::f32, {100000}, generator)), first);
  EXPECT_EQ(tensor_stats().plans_made, plans);
  for (const double z : {-2.5, -1.0, 0.0, 0.5, 2.0}) {
    const auto below = std::ranges::count_if(first, [&](double x) { return x < z; });
    EXPECT_NEAR(below / 1e5, std::erfc(-z / std::sqrt(2)) / 2, 0.005);
  }
  const Doubles coarse = read(uniform(DType::f16, {10000}, 100, 101, generator));
  EXPECT_EQ(std::ranges::min(coarse), 100);
  EXPECT_EQ(std::ranges::max(coarse), 100.9375);
}

TEST(Printing, ShowsElementsAndLeavesOutTheMiddle) {
  EXPECT_EQ(to_string(floats({1, 2.5})), "tensor([1, 2.5], dtype=float32)");
  EXPECT_EQ(to_string(reshape(arange(DType::i32, 8, 12), {2, 2})),
            "tensor([[ 8,  9],\n        [10, 11]], dtype=int32)");
  EXPECT_EQ(to_string(arange(DType::i64, 0, 2000)),
            "tensor([0, 1, 2, ..., 1997, 1998, 1999], shape=[2000], dtype=int64)");
  EXPECT_EQ(to_string(placeholder(DType::f32, {2})), "tensor(..., shape=[2], dtype=float32)");
}

TEST(Printing, PlotsAGraphWhoseNamesStayText) {
  const std::vector y{exp(floats({1})) * 2};
  const std::string dot = plot_graph(y, std::vector<std::string>{R"(a"]; b)"});
  EXPECT_NE(dot.find(R"(label="a\"]; b\nmultiply\nfloat32[1]")"), std::string::npos) << dot;
  EXPECT_NE(dot.find("n0 -> n1"), std::string::npos);
  EXPECT_FALSE(is_computed(y[0]));
}

}  // namespace
}  // namespace tercel
