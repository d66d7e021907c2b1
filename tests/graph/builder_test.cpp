#include <gtest/gtest.h>

#include <functional>
#include <limits>

#include "graph/node.h"
#include "tercel/error.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

constexpr int64_t huge = std::numeric_limits<int64_t>::max();

Tensor f32(const Shape& shape) { return placeholder(DType::f32, shape); }
Tensor i32(const Shape& shape) { return placeholder(DType::i32, shape); }

/// The message of the error that `build` throws.
std::string refusal(const std::function<void()>& build) {
  try {
    build();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_SHAPE(tensor, expected) EXPECT_EQ(to_string((tensor).shape()), expected)
#define EXPECT_REFUSED(expression, phrase) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, phrase, refusal([&] { expression; }))

TEST(Builder, ElementwiseOperandsBroadcastButKeepTheirType) {
  EXPECT_SHAPE(f32({2, 1, 3}) + f32({4, 1}), "[2, 4, 3]");
  EXPECT_SHAPE(f32({0, 1}) * f32({3}), "[0, 3]");
  EXPECT_SHAPE(where(less(f32({2, 1}), 0), f32({3}), 1), "[2, 3]");
  EXPECT_EQ((i32({2}) + 1).dtype(), DType::i32);
  EXPECT_EQ(equal(i32({2}), 1).dtype(), DType::boolean);
  EXPECT_REFUSED(f32({2}) + f32({3}), "[2] and [3] do not broadcast");
  EXPECT_REFUSED(f32({2}) + i32({2}), "float32 and int32");
  EXPECT_REFUSED(i32({2}) * 0.5, "0.5 is not a value of int32");
  EXPECT_REFUSED(exp(i32({2})), "exp takes floats");
  EXPECT_REFUSED(bitwise_and(f32({2}), 1), "does not take float32");
  EXPECT_REFUSED(where(f32({2}), 0, 1), "must be bool");
  EXPECT_REFUSED(f32({2}) + Tensor{}, "missing");
}

TEST(Builder, ViewsFollowTheirRules) {
  const Tensor x = f32({2, 3, 4});
  EXPECT_SHAPE(reshape(x, {-1, 6}), "[4, 6]");
  EXPECT_SHAPE(permute_dims(x, {-1, 0, 1}), "[4, 2, 3]");
  EXPECT_SHAPE(slice(x, -1, 3, 2, -3), "[2, 3, 2]");
  EXPECT_SHAPE(expand_dims(x, -1), "[2, 3, 4, 1]");
  EXPECT_REFUSED(reshape(x, {5, -1}), "cannot reshape [2, 3, 4]");
  EXPECT_REFUSED(reshape(f32({0}), {0, -1}), "any extent");
  EXPECT_REFUSED(permute_dims(x, {0, 0, 1}), "not an order");
  EXPECT_REFUSED(broadcast_to(x, {3, 4}), "cannot broadcast");
  EXPECT_REFUSED(slice(x, 1, 1, 2, 2), "leave axis 1");
  EXPECT_REFUSED(slice(x, 1, 0, 2, huge), "leave axis 1");
  EXPECT_REFUSED(squeeze(x, 3), "axis 3 is out of range");
}

TEST(Builder, ViewsThatCancelAreNeverMade) {
  const Tensor x = f32({2, 3, 4});
  EXPECT_TRUE(same(reshape(reshape(x, {24}), x.shape()), x));
  EXPECT_TRUE(same(permute_dims(permute_dims(x, {1, 2, 0}), {2, 0, 1}), x));
  EXPECT_TRUE(same(slice(x, 1, 0, 3), x));
  EXPECT_FALSE(same(slice(x, 1, 2, 3, -1), x));
}

TEST(Builder, RearrangementsFollowTheirRules) {
  const Tensor x = f32({2, 3});
  const std::array parts{x, f32({2, 0}), x};
  EXPECT_SHAPE(concat(parts, -1), "[2, 6]");
  EXPECT_SHAPE(pad(x, {1, -2}, {0, 4}, 0), "[3, 5]");
  EXPECT_SHAPE(take(x, i32({4, 5}), 0), "[4, 5, 3]");
  EXPECT_SHAPE(scatter(x, i32({4, 5}), f32({4, 5, 3})), "[2, 3]");
  EXPECT_SHAPE(argsort(x, 1, 2), "[2, 2]");
  EXPECT_REFUSED(concat(parts, 0), "cannot join");
  EXPECT_REFUSED(pad(x, {0, -2}, {0, -2}, 0), "crops more than all");
  EXPECT_REFUSED(take(x, x, 0), "indices must be");
  EXPECT_REFUSED(scatter(x, i32({4}), f32({4, 2})), "takes float32 [4, 3]");
  EXPECT_REFUSED(argsort(x, 0, 3), "cannot pick 3");
}

TEST(Builder, ReductionsAndProductsFollowTheirRules) {
  const Tensor x = f32({2, 3, 4});
  EXPECT_SHAPE(sum(x, {-1, 0}), "[3]");
  EXPECT_SHAPE(max(x, {1}, true), "[2, 1, 4]");
  EXPECT_TRUE(same(mean(x, {}), x));
  EXPECT_SHAPE(matmul(x, f32({5, 1, 4, 6})), "[5, 2, 3, 6]");
  EXPECT_SHAPE(matmul(f32({3}), x), "[2, 4]");
  EXPECT_SHAPE(attention(x, f32({7, 4}), f32({7, 5}), 1, f32({7})), "[2, 3, 5]");
  EXPECT_REFUSED(matmul(x, x), "cannot multiply");
  EXPECT_REFUSED(attention(x, x, x, 1, f32({4})), "a mask of [4]");
  EXPECT_REFUSED(layer_norm(x, 4, 0), "last 4 axes");
  EXPECT_REFUSED(lstm(x, f32({1, 4}), f32({2, 1}), f32({2, 1})), "a recurrent layer");
}

TEST(Builder, WindowsFollowTheirRules) {
  const Tensor x = f32({1, 4, 10});
  const Window window{{.size = 3, .stride = 2, .dilation = 2, .pad_before = 1}};
  EXPECT_SHAPE(conv(x, f32({6, 2, 3}), window, 2), "[1, 6, 4]");
  EXPECT_SHAPE(max_pool(x, window), "[1, 4, 4]");
  EXPECT_REFUSED(conv(x, f32({6, 2, 3}), window), "in 1 groups do not fit");
  EXPECT_REFUSED(conv(x, f32({6, 4, 2}), window), "window of size 3");
  EXPECT_REFUSED(max_pool(x, {{.size = 11}}), "spans 11");
  EXPECT_REFUSED(max_pool(x, {{.stride = 0}}), "stride 0");
  EXPECT_REFUSED(max_pool(f32({4, 10}), window), "does not fit");
}

TEST(Builder, ShapesHaveLimits) {
  EXPECT_REFUSED(f32({2, -1}), "negative extent");
  EXPECT_REFUSED(f32({huge, 2}), "too many elements");
  EXPECT_REFUSED(expand_dims(f32(Shape::filled(max_rank, 1)), 0), "more than 12 axes");
}

}  // namespace
}  // namespace tercel
