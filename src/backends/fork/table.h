#pragma once

// The process's table of measurements, behind tercel/fork.h. Thread-safe.

#include <optional>
#include <span>
#include <vector>

#include "core/fingerprint.h"
#include "tercel/fork.h"

namespace tercel::forking {

struct Measurement {
  /// Of the work, the options and where the operands lay. It is the same in every process.
  Fingerprint key;
  ForkEntry entry;
};

std::optional<ForkEntry> look_up(const Fingerprint& key);
/// Gives the entry that counts, which is an earlier one if another thread was first.
ForkEntry enter(const Measurement& measurement);

std::vector<Measurement> all_measurements();
/// Enters them in place of any with the same keys.
void overrule(std::span<const Measurement> measurements);

/// Changes whenever an entry may have changed or gone, so that plans can be filed under it.
uint64_t revision();

}  // namespace tercel::forking
