#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "reference/values.h"

namespace tercel::by_hand {
namespace {

constexpr int32_t least32 = std::numeric_limits<int32_t>::min();
constexpr int64_t least64 = std::numeric_limits<int64_t>::min();
constexpr int64_t most64 = std::numeric_limits<int64_t>::max();

Tensor longs(const Longs& values) { return constant(Array::of({std::ssize(values)}, values)); }

TEST(ReferenceElementwise, Broadcasts) {
  EXPECT_EQ(values(floats({2, 1}, {1, 2}) * floats({3}, {1, 10, 100})),
            (Values{1, 10, 100, 2, 20, 200}));
  EXPECT_EQ(values(where(typed(DType::boolean, {2, 1}, {1, 0}), floats({2}, {1, 2}), 9)),
            (Values{1, 2, 9, 9}));
}

TEST(ReferenceElementwise, EveryNumericTypeDoesArithmetic) {
  for (const DType dtype : numeric_types()) {
    const Tensor x = typed(dtype, {3}, {0, 3, 7});
    EXPECT_EQ(values(remainder(x * x + 4, 5)), (Values{4, 3, 3})) << name_of(dtype);
    EXPECT_EQ(values(where(less(x, 4), pow(x, 2), x - sign(x))), (Values{0, 9, 6}));
  }
}

TEST(ReferenceElementwise, IntegersWrap) {
  EXPECT_EQ(values(typed(DType::i8, {2}, {127, -128}) + 1), (Values{-128, -127}));
  const Tensor largest = typed(DType::u16, {1}, {65535});
  EXPECT_EQ(values(largest * largest), Values{1});
  EXPECT_EQ(values(abs(typed(DType::i32, {1}, {least32}))), Values{least32});
  EXPECT_EQ(integers(longs({most64}) + 1), Longs{least64});
}

TEST(ReferenceElementwise, IntegerDivisionIsDefinedEverywhere) {
  const Tensor a = longs({7, -7, 7, 5, least64, most64});
  const Tensor b = longs({2, 2, -2, 0, -1, 1});
  EXPECT_EQ(integers(a / b), (Longs{3, -3, -3, 0, least64, most64}));
  EXPECT_EQ(integers(fmod(a, b)), (Longs{1, -1, 1, 0, 0, 0}));
  EXPECT_EQ(integers(remainder(a, b)), (Longs{1, 1, -1, 0, 0, 0}));
  EXPECT_EQ(values(typed(DType::u8, {1}, {254}) / 255), Values{0});
}

TEST(ReferenceElementwise, IntegerPowersAreExact) {
  EXPECT_EQ(integers(pow(longs({3, 2, 2, -1, -1, 0}), longs({39, 64, -1, -3, -4, 0}))),
            (Longs{4052555153018976267, 0, 0, -1, 1, 1}));
}

TEST(ReferenceElementwise, NanPropagates) {
  const Tensor x = floats({1}, {nan});
  for (const Tensor& y : {relu(x), clip(x, -1, 1), maximum(x, 0), maximum(0, x), minimum(x, 0),
                          minimum(0, x), sign(x), hard_swish(x), leaky_relu(x, 0.1)}) {
    EXPECT_TRUE(std::isnan(values(y)[0]));
  }
  EXPECT_EQ(values(equal(x, x)), Values{0});
}

TEST(ReferenceElementwise, RoundsHalvesToEven) {
  EXPECT_EQ(values(round(floats({4}, {0.5, 1.5, 2.5, -2.5}))), (Values{0, 2, 2, -2}));
}

TEST(ReferenceElementwise, ActivationsHaveTheirTabulatedValues) {
  const Tensor one = scalar(DType::f64, 1);
  EXPECT_NEAR(values(gelu(one))[0], 0.8413447461, 1e-9);
  EXPECT_NEAR(values(gelu_tanh(one))[0], 0.8411919906, 1e-9);
  EXPECT_NEAR(values(silu(one))[0], 0.7310585786, 1e-9);
  EXPECT_EQ(values(hard_swish(floats({3}, {-4, 1.5, 4}))), (Values{0, 1.125, 4}));
  EXPECT_EQ(values(sigmoid(floats({2}, {-infinity, infinity}))), (Values{0, 1}));
}

TEST(ReferenceElementwise, KeepsPrecisionNearZero) {
  EXPECT_EQ(values(expm1(scalar(DType::f64, 1e-30))), Values{1e-30});
  EXPECT_EQ(values(log1p(scalar(DType::f64, 1e-30))), Values{1e-30});
}

TEST(ReferenceElementwise, CastsSaturateFloatsAndWrapIntegers) {
  EXPECT_EQ(values(cast(floats({4}, {-1.9, 300, -300, nan}), DType::i8)),
            (Values{-1, 127, -128, 0}));
  EXPECT_EQ(values(cast(longs({257, -1}), DType::u8)), (Values{1, 255}));
  EXPECT_EQ(values(cast(floats({2}, {0, 0.25}), DType::boolean)), (Values{0, 1}));
  EXPECT_EQ(values(cast(floats({2}, {2049, 70000}), DType::f16)), (Values{2048, infinity}));
}

}  // namespace
}  // namespace tercel::by_hand
