#include "support/tensors.h"
#include "tercel/array_api.h"
#include "threads/workloads.h"

namespace tercel::onnx_writer {
namespace {

constexpr int rounds = 20;

TEST(EightThreads, BuildOnATensorThatAnotherComputes) {
  for (int round = 0; round < rounds; ++round) {
    const Tensor shared = reshape((floats({1, 2, 3, 4}) + 1) * 2, {2, 2});
    const Tensor indices = broadcast_to(tensor(Array::of<int64_t>({2, 1}, {1, 0})), {2, 2});
    on_threads([&](int id) {
      const ModeScope scope({.eager = id % 4 == 3});
      if (id % 2 == 0) compute(std::vector{shared, indices});
      EXPECT_EQ(read(xp::take_along_axis(shared, indices, 0)), (Doubles{8, 10, 4, 6}));
      EXPECT_EQ(read(slice(shared, 0, 1, 1) * id), (Doubles{8.0 * id, 10.0 * id}));
      EXPECT_EQ(read(reshape(matrix_transpose(shared), {4})), (Doubles{4, 8, 6, 10}));
    });
  }
}

TEST(EightThreads, LetGoOfATensorThatAnotherComputes) {
  for (int round = 0; round < rounds; ++round) {
    std::vector<Tensor> shares(
        thread_count, matmul(reshape(floats({1, 2}), {1, 2}), reshape(floats({3, 4}), {2, 1})));
    on_threads([&](int id) {
      const Tensor scaled = std::exchange(shares[id], {}) * id;
      if (id % 2 == 1) return;
      EXPECT_EQ(read(scaled), Doubles{11.0 * id});
    });
  }
}

TEST(EightThreads, DifferentiateOneHistory) {
  for (int round = 0; round < rounds; ++round) {
    const ModeScope recording = record();
    const Tensor x = floats({1, 2});
    const Tensor cube = x * x * x;
    on_threads([&](int id) {
      EXPECT_EQ(read(grad(cube * id, x)), (Doubles{3.0 * id, 12.0 * id}));
      EXPECT_EQ(read(cube), (Doubles{1, 8}));
    });
  }
}

TEST(EightThreads, CallOneCompiledFunction) {
  const Variable offset(floats({1}) + 2);
  const Compiled shifted = compile([&](auto x) { return std::vector{x[0] * 2 + offset.get()}; });
  on_threads([&](int id) {
    for (size_t length = 1; length <= 5; ++length) {
      const Tensor x = floats(std::vector(length, static_cast<float>(id)));
      EXPECT_EQ(read(shifted(std::vector{x})[0]), Doubles(length, 2.0 * id + 3));
    }
  });
}

TEST(EightThreads, CallOneModelAsAFunction) {
  const Model model = summing_model();
  on_threads([&](int id) {
    const Tensor y = model({{"x", tensor(rows_of(1, id))}}).at(0).second;
    const Tensor slope = grad(y, model.weights().at(0).second);
    EXPECT_EQ(read(y), sums_of(1, id));
    EXPECT_EQ(read(slope), Doubles(slope.size(), 2.0 * id * summed_width));
  });
}

}  // namespace
}  // namespace tercel::onnx_writer
