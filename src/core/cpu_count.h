#pragma once

#include <filesystem>
#include <optional>

namespace tercel {

/// The processors that this process may keep busy: its affinity mask, capped by its cgroup quota.
int usable_cpu_count();

/// The tightest CPU quota, in processors, on the cgroups listed in `membership` (a file in the form
/// of /proc/self/cgroup) and on their ancestors under `mount`.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& membership,
                                       const std::filesystem::path& mount);

}  // namespace tercel
