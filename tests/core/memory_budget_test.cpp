#include "core/memory_budget.h"

#include <gtest/gtest.h>

#include <array>
#include <latch>

#include "core/memory.h"
#include "core/thread_pool.h"

namespace tercel {
namespace {

constexpr int64_t mebibyte = 1 << 20;

TEST(MemoryBudget, CountsABlockUntilItIsFreed) {
  const auto budget = std::make_shared<MemoryBudget>(3 * mebibyte);
  Memory pages;
  {
    const MemoryBudget::Scope scope(*budget);
    pages = allocate_pages(2 * mebibyte);
    EXPECT_THROW(allocate(mebibyte), std::bad_alloc);
    EXPECT_EQ(budget->take_refusal() / mebibyte, 1);
    EXPECT_EQ(budget->take_refusal(), 0);
    budget->grant(mebibyte);
    allocate(mebibyte);
  }
  const Memory outside = allocate(8 * mebibyte);
  EXPECT_EQ(budget->used() / mebibyte, 2);
  pages.reset();
  EXPECT_EQ(budget->used(), 0);
}

TEST(MemoryBudget, FollowsALoopOntoThePoolAndLeavesWithIt) {
  const auto budget = std::make_shared<MemoryBudget>(3 * mebibyte);
  std::array<Memory, 2> blocks;
  const auto allocate_on_two_threads = [&] {
    std::latch both(2);
    parallel_for(2, 2, [&](int64_t task, int) {
      both.arrive_and_wait();
      blocks[task] = allocate(mebibyte);
    });
  };
  {
    const MemoryBudget::Scope scope(*budget);
    allocate_on_two_threads();
  }
  EXPECT_EQ(budget->used() / mebibyte, 2);
  allocate_on_two_threads();
  EXPECT_EQ(budget->used(), 0);
}

TEST(MemoryBudget, RecordsCountOnlyUnderALedger) {
  const auto budget = std::make_shared<MemoryBudget>(100);
  const MemoryBudget::Scope scope(*budget);
  {
    Charge charge(10);
    {
      const Ledger ledger(charge);
      charge_records(90);
      EXPECT_THROW(charge_records(1), std::bad_alloc);
    }
    charge_records(1);
    EXPECT_EQ(budget->used(), 100);
  }
  EXPECT_EQ(budget->used(), 0);
}

}  // namespace
}  // namespace tercel
