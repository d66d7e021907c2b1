#pragma once

// Which models some paths hold.

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tercel/model.h"

namespace tercel::serve {

struct Location {
  /// The file with the graph.
  std::filesystem::path file;
  std::string version = "1";
  /// Whether it lay in a folder, and has an ending that settings and checkpoints have too.
  bool may_be_no_model = false;

  bool operator==(const Location&) const = default;
};

/// By name, of which there should be one each. A folder that cannot be read holds none.
using Locations = std::map<std::string, std::vector<Location>>;

Locations discover(std::span<const std::filesystem::path> paths);

/// `autodetect` if its name does not tell.
Encoding encoding_by_ending(const std::filesystem::path& file);

/// What a folder holds, in order, but for what is hidden.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder);

}  // namespace tercel::serve
