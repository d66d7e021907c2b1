#pragma once

// How much of the machine this process may use.

#include <cstdint>
#include <filesystem>
#include <optional>

namespace tercel {

/// The processors that it may keep busy: its affinity mask, capped by its cgroup quota.
int usable_cpu_count();

/// The memory past which the system would kill it: the machine's or its cgroup's, and the swap.
int64_t usable_memory_bytes();

/// The tightest CPU quota, in processors, on the cgroups listed in `membership` (a file in the form
/// of /proc/self/cgroup) and on their ancestors under `mount`.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& membership,
                                       const std::filesystem::path& mount);
/// Likewise, in bytes.
std::optional<double> cgroup_memory_limit(const std::filesystem::path& membership,
                                          const std::filesystem::path& mount);

}  // namespace tercel
