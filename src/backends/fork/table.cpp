#include "backends/fork/table.h"

#include <atomic>
#include <mutex>
#include <unordered_map>

namespace tercel {
namespace {

struct Table {
  std::mutex mutex;
  std::vector<forking::Measurement> rows;
  std::unordered_map<Fingerprint, size_t> positions;
  std::atomic<uint64_t> revision = 1;

  /// The row with that key, which is this one if there was none.
  forking::Measurement& row_for(const forking::Measurement& measurement) {
    const auto [position, is_new] = positions.try_emplace(measurement.key, rows.size());
    return is_new ? rows.emplace_back(measurement) : rows[position->second];
  }
};

// It is never destroyed, since other threads may still use it when main() returns.
Table& table() {
  static auto* const only = new Table;
  return *only;
}

}  // namespace

namespace forking {

std::optional<ForkEntry> look_up(const Fingerprint& key) {
  const std::scoped_lock lock(table().mutex);
  const auto found = table().positions.find(key);
  if (found == table().positions.end()) return std::nullopt;
  return table().rows[found->second].entry;
}

ForkEntry enter(const Measurement& measurement) {
  const std::scoped_lock lock(table().mutex);
  return table().row_for(measurement).entry;
}

std::vector<Measurement> all_measurements() {
  const std::scoped_lock lock(table().mutex);
  return table().rows;
}

void overrule(std::span<const Measurement> measurements) {
  const std::scoped_lock lock(table().mutex);
  for (const Measurement& measurement : measurements) table().row_for(measurement) = measurement;
  ++table().revision;
}

uint64_t revision() { return table().revision; }

}  // namespace forking

std::vector<ForkEntry> fork_table() {
  std::vector<ForkEntry> entries;
  for (forking::Measurement& row : forking::all_measurements())
    entries.push_back(std::move(row.entry));
  return entries;
}

void clear_fork_table() {
  const std::scoped_lock lock(table().mutex);
  table().rows.clear();
  table().positions.clear();
  ++table().revision;
}

}  // namespace tercel
