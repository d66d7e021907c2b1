#include "core/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <latch>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/allowance.h"

namespace tercel {
namespace {

int loaded(const std::atomic<int>& count) { return count; }

bool runs_each_task_once(int threads, int64_t tasks) {
  std::vector<std::atomic<int>> runs(tasks);
  std::vector<std::atomic<int>> inside(threads);
  parallel_for(threads, tasks, [&](int64_t task, int worker) {
    const bool is_alone = inside.at(worker)++ == 0;
    runs[task] += is_alone ? 1 : 2;
    --inside[worker];
  });
  return std::ranges::count(runs, 1, loaded) == tasks;
}

TEST(ThreadPool, RunsEachTaskOnceOnAWorkerOfItsOwn) {
  for (const int threads : {1, 2, 7}) {
    for (const int64_t tasks : {0, 1, 2, 5, 1000}) EXPECT_TRUE(runs_each_task_once(threads, tasks));
  }
}

TEST(ThreadPool, ServesSeveralCallersAndLoopsWithinLoops) {
  std::atomic<int> good = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        parallel_for(3, 50, [&](int64_t, int) { good += runs_each_task_once(3, 20) ? 1 : 0; });
      });
    }
  }
  EXPECT_EQ(good, 200);
}

/// A thread that stays inside a loop until this is destroyed.
std::jthread caller_in_a_loop() {
  std::latch entered(1);
  std::jthread caller([&entered](const std::stop_token& stop) {
    parallel_for(2, 2, [&](int64_t task, int) {
      if (task != 0) return;
      entered.count_down();
      while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  });
  entered.wait();
  return caller;
}

TEST(ThreadPool, LeavesTheProcessorsToOtherCallersWhileTheyNeedThem) {
  std::vector<std::jthread> others(std::max(usable_cpu_count(), 2));
  std::ranges::generate(others, caller_in_a_loop);
  others.front() = {};  // the one that had the pool
  parallel_for(2, 20, [](int64_t, int worker) {
    EXPECT_EQ(worker, 0);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });

  others.clear();
  std::latch two_at_once(2);
  parallel_for(2, 2, [&](int64_t, int) { two_at_once.arrive_and_wait(); });
}

TEST(ThreadPool, PassesAnExceptionOnAndCarriesOn) {
  const auto fail_late = [](int64_t task, int) {
    if (task == 99) throw std::runtime_error("late");
  };
  EXPECT_THROW(parallel_for(3, 100, fail_late), std::runtime_error);
  EXPECT_TRUE(runs_each_task_once(3, 100));
}

TEST(ThreadPool, WorksInAForkedChild) {
  ASSERT_TRUE(runs_each_task_once(3, 100));
  const pid_t child = fork();
  if (child == 0) _exit(runs_each_task_once(3, 100) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, NoPhaseStartsBeforeTheLastHasEnded) {
  constexpr int64_t phases = 2000;
  for (const int parts : {1, 2, 5}) {
    std::vector<std::atomic<int>> done(phases);
    std::atomic<int> early = 0;
    parallel_phases(parts, phases, [&](int64_t phase, int) {
      if (phase > 0 && done[phase - 1] != parts) ++early;
      ++done[phase];
    });
    EXPECT_EQ(early, 0);
    EXPECT_EQ(std::ranges::count(done, parts, loaded), phases);
  }
}

}  // namespace
}  // namespace tercel
