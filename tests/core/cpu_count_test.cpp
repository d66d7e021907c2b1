#include "core/cpu_count.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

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
