// The array API as C++ spells it. The Python tests compare its values with NumPy's.

#include <gtest/gtest.h>

#include <filesystem>

#include "tercel/tercel.hpp"

namespace tercel {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_in(const Tensor& x) { return evaluate(x).to_doubles(); }

TEST(ArrayApi, PromotesTypesAndDifferentiates) {
  const Tensor x = xp::linspace(0, 1, 5);
  const std::vector<xp::Index> backwards{xp::Slice{.step = -1}};
  const Tensor y = xp::sum(xp::multiply(x, xp::get_item(xp::arange(0, 5), backwards)));
  EXPECT_EQ(y.dtype(), DType::f32);
  EXPECT_EQ(numbers_in(grad(y, x)), (Numbers{4, 3, 2, 1, 0}));
  EXPECT_EQ(numbers_in(y), Numbers{2.5});
}

TEST(ArrayApi, TakesEveryKindOfNumber) {
  const Tensor bytes = xp::full({1}, 200, DType::u8);
  EXPECT_EQ(xp::add(bytes, true).dtype(), DType::u8);
  EXPECT_EQ(numbers_in(xp::add(bytes, size_t{55})), Numbers{255});
  EXPECT_EQ(numbers_in(xp::multiply(0.5F, bytes)), Numbers{100});
  EXPECT_THROW(xp::add(bytes, 256), Error);
}

TEST(ArrayApi, AssignmentLeavesItsOperand) {
  const Tensor x = reshape(xp::arange(0, 4), {2, 2});
  const std::vector<xp::Index> last_column{xp::Ellipsis{}, -1};
  EXPECT_EQ(numbers_in(xp::set_item(x, last_column, 9)), (Numbers{0, 9, 2, 9}));
  EXPECT_EQ(numbers_in(x), (Numbers{0, 1, 2, 3}));
}

TEST(Safetensors, KeepsOrderAndRefusesARepeatedName) {
  const std::filesystem::path path = testing::TempDir() + "order.safetensors";
  const Tensor x = xp::arange(0, 3);
  save_safetensors(path, {.tensors = {{"z", x}, {"a", x * 2}}, .metadata = {{"key", "value"}}});
  EXPECT_THROW(save_safetensors(path, {.tensors = {{"z", x}, {"z", x}}}), Error);

  const Safetensors contents = load_safetensors(path);
  ASSERT_EQ(contents.tensors.size(), 2);
  EXPECT_EQ(contents.tensors[1].first, "a");
  EXPECT_EQ(numbers_in(contents.tensors[1].second), (Numbers{0, 2, 4}));
  EXPECT_EQ(contents.metadata.at("key"), "value");
  std::filesystem::remove(path);
}

}  // namespace
}  // namespace tercel
