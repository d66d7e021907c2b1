#include "tensor/plan_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <latch>
#include <thread>

namespace tercel {
namespace {

constexpr int64_t megabyte = 1 << 20;

struct FakePlan {
  int64_t bytes;
  int64_t packed = 0;
  int64_t footprint() const { return bytes + packed; }
  int64_t packed_bytes() const { return packed; }
};

using Cache = PlanCache<FakePlan>;

Cache::Result use(Cache& cache, int key, int64_t bytes = megabyte, int64_t packed = 0) {
  return cache.find_or_make(fingerprint_of(key),
                            [&] { return std::make_shared<FakePlan>(FakePlan{bytes, packed}); });
}

TEST(PlanCache, StaysWithinItsBytes) {
  Cache cache(10 * megabyte);
  std::vector<std::weak_ptr<const FakePlan>> plans;
  for (int key = 0; key < 100; ++key) {
    plans.emplace_back(use(cache, key).plan);
    if (key % 3 == 0) use(cache, key);
  }
  EXPECT_EQ(std::ranges::count_if(plans, [](const auto& plan) { return !plan.expired(); }), 10);
}

TEST(PlanCache, DropsPlansUsedOnceFirst) {
  Cache cache(10 * megabyte);
  use(cache, 0);
  use(cache, 0);
  for (int key = 1; key < 100; ++key) use(cache, key);
  EXPECT_TRUE(use(cache, 0).reused);
  EXPECT_FALSE(use(cache, 1).reused);
}

TEST(PlanCache, MakesRoomForNewPlansThatTakeTurns) {
  Cache cache(10 * megabyte);
  for (int i = 0; i < 40; ++i) use(cache, i / 2);
  use(cache, 100);
  use(cache, 101);
  EXPECT_TRUE(use(cache, 100).reused);
  EXPECT_TRUE(use(cache, 101).reused);
}

TEST(PlanCache, KeepsTheNewestAndMakesItBeforeDroppingAny) {
  Cache cache(megabyte);
  const std::weak_ptr<const FakePlan> old = use(cache, 0, 5 * megabyte).plan;
  EXPECT_TRUE(use(cache, 0).reused);
  cache.find_or_make(fingerprint_of(1), [&] {
    EXPECT_FALSE(old.expired());
    return std::make_shared<FakePlan>(FakePlan{5 * megabyte});
  });
  EXPECT_TRUE(old.expired());
  EXPECT_TRUE(use(cache, 1).reused);
}

TEST(PlanCache, RoomForWeightsHoldsLargePlansButNotEverMoreSmallOnes) {
  Cache cache(32 * megabyte, 1000 * megabyte);
  for (int key = 0; key < 30; ++key) use(cache, key, 1000, 100 * megabyte);
  for (int key = 0; key < 30; ++key) EXPECT_TRUE(use(cache, key).reused);
  for (int key = 30; key < 70; ++key) use(cache, key);
  EXPECT_FALSE(use(cache, 30).reused);
}

TEST(PlanCache, AFewPlansWithLargeConstantsOfTheirOwnCanTakeTurns) {
  Cache cache(32 * megabyte, 1000 * megabyte);
  for (int key = 0; key < 4; ++key) use(cache, key, 100 * megabyte);
  for (int key = 0; key < 4; ++key) EXPECT_TRUE(use(cache, key).reused);
}

TEST(PlanCache, ForgetsAFailure) {
  Cache cache;
  const auto fail = []() -> std::shared_ptr<FakePlan> { throw std::runtime_error("no plan"); };
  EXPECT_THROW(cache.find_or_make(fingerprint_of(0), fail), std::runtime_error);
  EXPECT_FALSE(use(cache, 0).reused);
}

TEST(PlanCache, RacingThreadsMakeOnePlanAndHoldUpNoOtherKey) {
  Cache cache;
  std::atomic<int> made = 0;
  std::latch making(1);
  std::latch may_finish(1);
  const auto make_slowly = [&] {
    if (made++ == 0) making.count_down();
    may_finish.wait();
    return std::make_shared<FakePlan>();
  };
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { cache.find_or_make(fingerprint_of(0), make_slowly); });
  }
  making.wait();
  EXPECT_FALSE(use(cache, 1).reused);
  may_finish.count_down();
  threads.clear();
  EXPECT_EQ(made, 1);
}

}  // namespace
}  // namespace tercel
