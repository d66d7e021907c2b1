#include "runtime/run_recorder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tercel {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Run i, counted from 1, takes i seconds.
RunTimes of_rising_times(int64_t runs) {
  RunRecorder recorder;
  for (int64_t i = 1; i <= runs; ++i) recorder.add(static_cast<double>(i));
  return recorder.times();
}

double sum_up_to(double last) { return last * (last + 1) / 2; }

TEST(RunRecorder, LeavesTheFirstFifthOutOfTheAverageAndThePercentiles) {
  const RunTimes times = of_rising_times(125);
  EXPECT_EQ(times.iterations, 125);
  EXPECT_EQ(times.warmup_iter, 25);
  EXPECT_EQ(times.total_time, sum_up_to(125));
  EXPECT_EQ(times.warmup_time, sum_up_to(25));
  EXPECT_EQ(times.remain_time, sum_up_to(125) - sum_up_to(25));
  EXPECT_EQ(times.avg_time, 75.5);
  EXPECT_EQ(times.p50_time, 75);
  EXPECT_EQ(times.p90_time, 115);
  EXPECT_EQ(times.p99_time, 124);
}

TEST(RunRecorder, GivesZerosForNoRunsAndFlagsFewerThanTen) {
  EXPECT_EQ(of_rising_times(0).avg_time, 0);
  EXPECT_EQ(of_rising_times(1).avg_time, 1);
  EXPECT_EQ(of_rising_times(4).warmup_iter, 0);
  EXPECT_THAT(describe({of_rising_times(0)}), HasSubstr("No runs"));
  EXPECT_THAT(describe({of_rising_times(9)}), HasSubstr("too few"));
  EXPECT_THAT(describe({of_rising_times(10)}), Not(HasSubstr("too few")));
}

TEST(RunRecorder, StaysTrueWhenItMergesRuns) {
  for (const int64_t runs : {50'000, 50'001, 100'003, 1'234'567}) {
    const RunTimes times = of_rising_times(runs);
    const auto last = static_cast<double>(runs);
    const auto warm = static_cast<double>(times.warmup_iter);
    EXPECT_EQ(times.iterations, runs);
    EXPECT_EQ(times.warmup_iter, runs / 5);
    EXPECT_DOUBLE_EQ(times.total_time, sum_up_to(last));
    EXPECT_NEAR(times.warmup_time / sum_up_to(warm), 1, 1e-7);
    EXPECT_NEAR(times.p50_time / (warm + (last - warm) * 0.5), 1, 1e-4);
    EXPECT_NEAR(times.p99_time / (warm + (last - warm) * 0.99), 1, 1e-4);
  }
}

TEST(RunRecorder, SamplesEveryPhaseOfACycle) {
  RunRecorder recorder;
  for (int i = 0; i < 800'000; ++i) recorder.add(i % 4 == 3 ? 9 : 1);
  EXPECT_EQ(recorder.times().p50_time, 1);
  EXPECT_EQ(recorder.times().p90_time, 9);
}

}  // namespace
}  // namespace tercel
