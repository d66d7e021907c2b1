#pragma once

// What `Modes::fork` and `SessionOptions::fork` have measured. The process has one table, and any
// thread may use it. A session keeps the plans that it has made, whatever becomes of the table.

#include <filesystem>
#include <string>
#include <vector>

namespace tercel {

/// The times of one operation or fused group, at one size.
struct ForkEntry {
  std::string device;     ///< The GPU that was timed beside the CPU.
  std::string operation;  ///< Its shapes, and what is fused into it.
  /// Whether its operands lay on the GPU, or else on the host. The side that they did not lie on
  /// was charged with fetching them, and with bringing the result back.
  bool starts_on_device = false;
  double cpu_seconds = 0;
  double device_seconds = 0;

  bool device_wins() const { return device_seconds < cpu_seconds; }
  std::string winner() const { return device_wins() ? device : "cpu"; }
};

/// In the order in which they were measured.
std::vector<ForkEntry> fork_table();
void clear_fork_table();

void save_fork_table(const std::filesystem::path& path);
/// Adds the file's entries, in place of any for the same work. It changes nothing, and throws, if
/// the file is damaged, is no such table, or was measured on a GPU that this machine does not have.
void load_fork_table(const std::filesystem::path& path);

}  // namespace tercel
