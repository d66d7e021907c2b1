#include "support/allocations.h"
#include "support/tensors.h"
#include "tercel/operation.h"

namespace tercel {
namespace {

using Tensors = std::vector<Tensor>;

TEST(Compile, TracesOncePerSignatureInEveryMode) {
  for (const Modes& some : all_modes()) {
    const ModeScope scope(some);
    const Tensor captured = floats({10}) + 1;
    const Compiled f = compile([&](auto x) { return Tensors{x[0] * captured, {}, x[0]}; });
    EXPECT_EQ(read(f(Tensors{floats({1})})[0]), Doubles{11});
    const Tensors results = f(Tensors{floats({1}) + 1});
    EXPECT_EQ(read(results[0]), Doubles{22});
    EXPECT_FALSE(results[1]);
    EXPECT_EQ(read(results[2]), Doubles{2});
    EXPECT_EQ(f.trace_count(), 1);
    EXPECT_EQ(read(f(Tensors{floats({1, 2})})[0]), (Doubles{11, 22}));
    EXPECT_EQ(f.trace_count(), 2);
  }
}

TEST(Compile, ReadsAndReplacesVariables) {
  for (const Modes& some : all_modes()) {
    const ModeScope scope(some);
    const Variable w(floats({8}));
    const Compiled step = compile([&](auto x) {
      const Variable local(floats({0}));
      local.set(local.get() + 0.25);
      const Tensor loss = w.get() * w.get() * x[0];
      w.set(w.get() - local.get() * grad(loss, w.get()));
      return Tensors{loss};
    });
    const Tensor before = w.get();
    EXPECT_EQ(read(step(Tensors{floats({1})})[0]), Doubles{64});
    EXPECT_EQ(read(step(Tensors{floats({1})})[0]), Doubles{16});
    w.set(w.get() * 3);
    EXPECT_EQ(read(step(Tensors{floats({1})})[0]), Doubles{36});
    EXPECT_EQ(read(w.get()), Doubles{3});
    EXPECT_EQ(read(before), Doubles{8});
  }
}

TEST(Compile, DrawsAsTheFunctionItselfWould) {
  const Generator shared(1);
  const Generator reseeded(1);
  const auto draw = [&](auto /*arguments*/) {
    reseeded.seed(3);
    return Tensors{
        concat(Tensors{randn(DType::f32, {2}, shared), randn(DType::f32, {2}, shared),
                       randn(DType::f32, {2}, Generator(2)), randn(DType::f32, {2}, reseeded)},
               0)};
  };
  const std::vector expected{read(draw(0)[0]), read(draw(0)[0])};
  EXPECT_NE(expected[0], expected[1]);
  shared.seed(1);
  const Compiled f = compile(draw);
  for (const Doubles& values : expected) EXPECT_EQ(read(f({})[0]), values);
}

TEST(Compile, NestsAndHasGradientsUnderRecord) {
  const Tensor w = floats({3});
  const Compiled inner = compile([&](auto x) { return Tensors{x[0] * detach(x[0]) * (w * 2)}; });
  const Compiled outer = compile([&](auto x) { return Tensors{grad(inner(x)[0], x[0])}; });
  const Tensors x{floats({5})};
  EXPECT_EQ(read(outer(x)[0]), Doubles{30});
  EXPECT_REFUSAL(bad_input, "record()", grad(inner(x)[0], x[0]));
  EXPECT_REFUSAL(bad_input, "record()", grad(inner(x)[0], w));
  const ModeScope recording = record();
  EXPECT_EQ(read(grad(inner(x)[0], x[0])), Doubles{30});
  EXPECT_EQ(read(grad(inner(x)[0], w)), Doubles{50});
}

TEST(Compile, RefusesToReadOrKeepWhatIsTraced) {
  const Tensors x{floats({1})};
  const Variable w(x[0]);
  const Compiled reads = compile([&](auto in) {
    w.set(in[0] + 1);
    return Tensors{floats({static_cast<float>(read(in[0])[0])})};
  });
  EXPECT_REFUSAL(bad_input, "traced", reads(x));
  EXPECT_FALSE(is_tracing());
  EXPECT_EQ(read(w.get()), Doubles{1});

  Tensor leaked;
  compile([&](auto in) { return Tensors{leaked = in[0] + 1}; })(x);
  EXPECT_REFUSAL(bad_input, "traced", compute(leaked));
  EXPECT_REFUSAL(bad_input, "trace", w.set(leaked));
  EXPECT_REFUSAL(bad_input, "another trace", compile([&](auto) { return Tensors{leaked}; })(x));
}

TEST(Compile, LaterCallsAllocateNothing) {
  const Variable w(ones(DType::f32, {8, 8}));
  const Compiled step = compile([&](auto x) {
    const Tensor loss = mean(tanh(matmul(x[0] + randn(DType::f32, {4, 8}), w.get())), {0, 1});
    w.set(w.get() - 0.1 * grad(loss, w.get()));
    return Tensors{loss};
  });
  const Tensors x{ones(DType::f32, {4, 8})};
  Tensors results;
  for (int round = 0; round < 5; ++round) step(x, results);
  const int64_t before = allocation_count();
  for (int round = 0; round < 100; ++round) step(x, results);
  EXPECT_EQ(allocation_count(), before);
}

TEST(Apply, IsOneKernelEvenWhenEager) {
  const Tensor x = floats({1, 2});
  const ModeScope scope({.eager = true});
  const int64_t runs = tensor_stats().plans_run;
  const Tensor y = apply(x, [](const Tensor& e) { return where(less(e, 2), e * e + 1, -e); });
  EXPECT_EQ(tensor_stats().plans_run - runs, 1);
  EXPECT_EQ(read(y), (Doubles{2, -2}));
  EXPECT_REFUSAL(bad_input, "sum", apply(x, [](const Tensor& e) { return e - sum(e, {0}); }));
}

/// Gives x * x, the count of elements, and 3 * x.
OperationDefinition powers() {
  return {.name = "powers",
          .shape_rule =
              [](auto in) {
                if (in[0].dtype != DType::f32) throw Error(ErrorCode::bad_input, "floats only");
                return std::vector{in[0], {DType::i64, {}}, in[0]};
              },
          .cpu =
              [](std::span<const Array> in, std::span<const Array> out) {
                const std::span<const float> x = in[0].values<float>();
                for (size_t i = 0; i < x.size(); ++i) {
                  out[0].values<float>()[i] = x[i] * x[i];
                  out[2].values<float>()[i] = 3 * x[i];
                }
                out[1].values<int64_t>()[0] = in[0].size();
              },
          .gradient = [](auto in, auto /*results*/,
                         auto seeds) { return Tensors{2 * in[0] * seeds[0] + 3 * seeds[2]}; }};
}

TEST(Operation, RunsAndHasItsGradientInEveryMode) {
  const Operation operation(powers());
  const Compiled compiled = compile([&](auto x) { return operation(x); });
  for (const Modes& some : all_modes()) {
    const ModeScope scope(some);
    const Tensors x{floats({1, 2})};
    for (const Tensors& results : {operation(x), compiled(x)}) {
      EXPECT_EQ(read(results[0]), (Doubles{1, 4}));
      EXPECT_EQ(read(results[1]), Doubles{2});
      EXPECT_EQ(read(results[2]), (Doubles{3, 6}));
    }
    const auto both = [&](auto in) { return operation(in)[0] + 10 * compiled(in)[2]; };
    EXPECT_EQ(read(value_and_grad(both, x).gradients[0]), (Doubles{32, 34}));
  }
}

TEST(Operation, RefusesByName) {
  const Tensor x = floats({1, 2});
  OperationDefinition definition = powers();
  EXPECT_REFUSAL(bad_input, "floats only", Operation{definition}({cast(x, DType::i32)}));
  definition.gradient = [](auto, auto, auto) { return Tensors{floats({1})}; };
  EXPECT_REFUSAL(bad_input, "\"powers\" gives float32 [1]", grad(Operation(definition)({x})[0], x));
  definition.gradient = nullptr;
  EXPECT_REFUSAL(unsupported, "\"powers\" has no gradient", grad(Operation(definition)({x})[0], x));
  definition.cpu = [](auto, auto) { throw Error(ErrorCode::bad_input, "it failed"); };
  const Tensor failing = Operation(definition)({x})[0];
  EXPECT_REFUSAL(bad_input, "it failed", compute(failing));
  EXPECT_FALSE(is_computed(failing));
  definition.cpu = nullptr;
  EXPECT_REFUSAL(bad_input, "CPU function", Operation{definition});
}

}  // namespace
}  // namespace tercel
