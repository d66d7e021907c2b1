#include "core/allowance.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "core/memory.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"

namespace tercel {
namespace {

class CgroupQuota : public ::testing::Test {
 public:
  std::optional<double> quota() const {
    return cgroup_cpu_quota(folder.path() / "membership", folder.path());
  }

  ScratchFolder folder;
};

TEST_F(CgroupQuota, IsTheTightestAmongTheAncestorsInVersion2) {
  folder.write("membership", "0::/pods/web\n");
  folder.write("pods/web/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  folder.write("pods/cpu.max", "250000 100000\n");
  folder.write("cpu.max", "800000 100000\n");
  EXPECT_EQ(quota(), 2.5);
}

TEST_F(CgroupQuota, ComesFromTheCpuControllerInVersion1) {
  folder.write("membership", "5:cpuset:/box\n4:cpu,cpuacct:/box\n");
  folder.write("cpu,cpuacct/box/cpu.cfs_quota_us", "-1\n");
  folder.write("cpu,cpuacct/box/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(quota(), std::nullopt);
  folder.write("cpu,cpuacct/box/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(quota(), 3);
}

TEST_F(CgroupQuota, OfMemoryComesFromEitherVersion) {
  const auto limit = [&] {
    return cgroup_memory_limit(folder.path() / "membership", folder.path());
  };
  folder.write("membership", "0::/pods/web\n");
  folder.write("pods/web/memory.max", "max\n");
  EXPECT_EQ(limit(), std::nullopt);
  folder.write("pods/memory.max", "8589934592\n");
  EXPECT_EQ(limit(), 8589934592);
  folder.write("membership", "3:memory:/box\n");
  folder.write("memory/box/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(limit(), 1048576);
}

TEST(Memory, IsRefusedPastWhatTheProcessMayHaveAlthoughTheSystemWouldPromiseIt) {
  const int64_t most_of_it = usable_memory_bytes() / 8 * 5;
  Memory untouched = allocate_pages(most_of_it);
  EXPECT_REFUSAL(out_of_memory, "this process may have", allocate(most_of_it));
  untouched.reset();
  EXPECT_NE(allocate(most_of_it), nullptr);
}

TEST(CpuCount, FollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(usable_cpu_count(), 1);
  }).join();
}

}  // namespace
}  // namespace tercel
