#pragma once

#include <filesystem>
#include <string>

namespace tercel::cli {

/// Saves a graph in the DOT language: as it is in a .dot file, or laid out by Graphviz in a .svg.
void save_drawing(const std::filesystem::path& path, const std::string& dot);

}  // namespace tercel::cli
