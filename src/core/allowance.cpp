#include "core/allowance.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>

namespace tercel {
namespace {

namespace fs = std::filesystem;

constexpr const char* own_groups = "/proc/self/cgroup";
constexpr const char* usual_mount = "/sys/fs/cgroup";

// Version 2 keeps "QUOTA PERIOD" in one file, with "max" for none. Version 1 has two, and -1.
std::optional<double> quota_of(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

std::optional<double> memory_limit_of(const fs::path& group) {
  double bytes = 0;
  if (std::ifstream(group / "memory.max") >> bytes) return bytes;
  if (std::ifstream(group / "memory.limit_in_bytes") >> bytes) return bytes;
  return std::nullopt;
}

int affinity_count() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
  return static_cast<int>(std::thread::hardware_concurrency());
}

std::optional<double> tightest_limit(const fs::path& membership, const fs::path& mount,
                                     const std::string& controller,
                                     std::optional<double> (&limit_of)(const fs::path&)) {
  std::optional<double> tightest;
  std::ifstream lines(membership);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    const bool is_its = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!controllers.empty() && !is_its) continue;
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const std::optional<double> limit = limit_of(mount / controllers / group);
      if (limit && (!tightest || *limit < *tightest)) tightest = limit;
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const fs::path& membership, const fs::path& mount) {
  return tightest_limit(membership, mount, "cpu", quota_of);
}

std::optional<double> cgroup_memory_limit(const fs::path& membership, const fs::path& mount) {
  return tightest_limit(membership, mount, "memory", memory_limit_of);
}

int64_t usable_memory_bytes() {
  struct sysinfo machine{};
  sysinfo(&machine);
  const auto bytes = [&](uint64_t units) { return static_cast<double>(units) * machine.mem_unit; };
  const double physical = bytes(machine.totalram);
  const double limit = cgroup_memory_limit(own_groups, usual_mount).value_or(physical);
  return static_cast<int64_t>(std::min(physical, limit) + bytes(machine.totalswap));
}

int usable_cpu_count() {
  static const std::optional<double> quota = cgroup_cpu_quota(own_groups, usual_mount);
  const int count = affinity_count();
  // Rounded down: threads that outrun the quota are all stopped until the period ends.
  return std::max(1, quota ? std::min(count, static_cast<int>(std::floor(*quota))) : count);
}

}  // namespace tercel
