#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "tercel/array.h"

namespace tercel::pytorch {

/// A zip archive in memory, whose entries are all in one folder. Unlike libzip, it gives a stored
/// entry as a part of the archive's own bytes, so weights can stay in the file.
class Zip {
 public:
  /// Whether the bytes end as an archive does.
  static bool is_whole(std::string_view bytes);

  explicit Zip(std::string_view bytes);

  // Names are without the folder.
  bool has(std::string_view name) const { return entries_.contains(name); }
  bool has_folder(std::string_view name) const;
  /// Valid as long as the archive. Throws if there is no such entry.
  std::string_view read(std::string_view name);

 private:
  struct Entry {
    uint64_t method;
    uint64_t checksum;
    uint64_t stored_size;
    uint64_t size;
    uint64_t offset;
    Array inflated;  ///< As an array, it counts against a `MemoryBudget`.
  };

  std::string_view bytes_;
  std::map<std::string_view, Entry> entries_;
};

}  // namespace tercel::pytorch
