#include "tercel/binding.h"

#include <gtest/gtest.h>

#include "support/sessions.h"
#include "tercel/error.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

/// Reversed as well, so that an output which lay on the input would come out wrong.
Binding doubling() {
  const Tensor x = placeholder(DType::f32, {3});
  const Tensor backwards = constant(Array::of<float>({3, 3}, {0, 0, 2, 0, 2, 0, 2, 0, 0}));
  return Binding(Model({{"x", x}}, {{"y", matmul(backwards, x)}}).prepare());
}

void set(Binding& binding, const std::vector<float>& values) {
  binding.set_input(0, DType::f32, {std::ssize(values)}, std::as_bytes(std::span(values)));
}

TEST(Binding, KeepsItsMemoryFromRunToRun) {
  Binding binding = doubling();
  set(binding, {1, 2, 3});
  binding.run();
  const Array input = binding.input(0);
  const Array output = binding.output(0);
  EXPECT_EQ(output.to_doubles(), (Doubles{6, 4, 2}));

  set(binding, {4, 5, 6});
  binding.run();
  EXPECT_EQ(binding.input(0).data(), input.data());
  EXPECT_EQ(binding.output(0).data(), output.data());
  EXPECT_EQ(output.to_doubles(), (Doubles{12, 10, 8}));
}

TEST(Binding, ReadsAndWritesTheCallersArrays) {
  Binding binding = doubling();
  const Array x = float_list({1, 2, 3});
  const Array y = float_list({0, 0, 0});
  binding.bind_input(binding.input_position("x"), x);
  binding.bind_output(binding.output_position("y"), y);
  x.values<float>()[0] = 10;
  binding.run();
  EXPECT_EQ(y.to_doubles(), (Doubles{6, 4, 20}));

  set(binding, {0, 0, 0});
  EXPECT_EQ(x.to_doubles(), (Doubles{10, 2, 3}));
}

TEST(Binding, TakesItsOwnOutputAsAnInput) {
  Binding binding = doubling();
  set(binding, {1, 2, 3});
  for (int i = 0; i < 3; ++i) {
    binding.run();
    binding.bind_input(0, binding.output(0));
  }
  EXPECT_EQ(binding.output(0).to_doubles(), (Doubles{24, 16, 8}));
}

TEST(Binding, WritesNoOutputOverAnotherOrOverAnInput) {
  const Tensor x = placeholder(DType::f32, {3});
  Binding binding(Model({{"x", x}}, {{"twice", x * 2}, {"negated", -x}}).prepare());
  set(binding, {1, 2, 3});
  binding.run();
  binding.bind_output(1, binding.output(0));
  binding.run();
  EXPECT_EQ(binding.output(0).to_doubles(), (Doubles{2, 4, 6}));
  EXPECT_EQ(binding.output(1).to_doubles(), (Doubles{-1, -2, -3}));

  binding.bind_output(1, binding.input(0));
  EXPECT_THROW(binding.run(), Error);
}

TEST(Binding, TakesAnyByteForTrue) {
  const Tensor flags = placeholder(DType::boolean, {3});
  Binding binding(Model({{"x", flags}}, {{"y", cast(flags, DType::f32)}}).prepare());
  const std::vector<uint8_t> bytes{0, 2, 255};
  binding.set_input(0, DType::boolean, {3}, std::as_bytes(std::span(bytes)));
  binding.run();
  EXPECT_EQ(binding.output(0).to_doubles(), (Doubles{0, 1, 1}));
}

TEST(Binding, RefusesWhatTheModelDoesNotTakeAndChangesNothing) {
  Binding binding = doubling();
  EXPECT_FALSE(binding.has_inputs());
  EXPECT_THROW(binding.run(), Error);
  EXPECT_THROW(binding.output(0), Error);

  set(binding, {1, 2, 3});
  EXPECT_TRUE(binding.has_inputs());
  EXPECT_THROW(set(binding, {1, 2}), Error);
  EXPECT_THROW(binding.set_input(0, DType::f32, {3}, {}), Error);
  EXPECT_THROW(binding.bind_input(0, integer_list({1, 2, 3})), Error);
  EXPECT_THROW(binding.bind_input(1, float_list({1, 2, 3})), Error);
  EXPECT_THROW(binding.bind_output(0, integer_list({1, 2, 3})), Error);
  EXPECT_THROW(binding.input_position("y"), Error);
  EXPECT_THROW(binding.output_position("x"), Error);
  binding.run();
  EXPECT_EQ(binding.output(0).to_doubles(), (Doubles{6, 4, 2}));

  binding.bind_output(0, float_list({0, 0}));
  EXPECT_THROW(binding.run(), Error);
  EXPECT_FALSE(binding.has_outputs());
}

}  // namespace
}  // namespace tercel
