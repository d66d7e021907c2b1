#pragma once

// Models that no later write to their files can reach.

#include <cstdint>
#include <filesystem>
#include <map>

#include "tercel/model.h"

namespace tercel::serve {

/// What tells a file from any other, and from itself after a write. All 0 if there is none.
struct Stamp {
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  bool operator==(const Stamp&) const = default;
};

using Stamps = std::map<std::filesystem::path, Stamp>;

/// The same files, as they are now.
Stamps renewed(Stamps stamps);

/// Loads the model from a private copy of its files. Whether or not that succeeds, `stamps` gets
/// the files on which it depended, as they were before it began.
Model load_snapshot(const std::filesystem::path& file, const LoadOptions& options, Stamps& stamps);

}  // namespace tercel::serve
