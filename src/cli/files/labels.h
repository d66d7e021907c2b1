#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tercel::cli {

/// Reads UTF-8 text with one class a line. A blank line is a class, unless only blank ones follow.
std::vector<std::string> read_labels(const std::filesystem::path& path);

}  // namespace tercel::cli
