#pragma once

// Where to look for libraries that are loaded at run time.

#include <filesystem>
#include <string_view>
#include <vector>

namespace tercel {

using Folders = std::vector<std::filesystem::path>;

/// Those that a variable of the environment lists.
Folders folders_listed_in(const char* variable);

/// Adds what "folder/*/tail" matches.
void add_matches(Folders& folders, const std::filesystem::path& folder, std::string_view tail);

/// Those that hold Python's packages: first those from which an extension has been loaded, as
/// NumPy's has, and then those of the active environment, for any other program.
Folders package_folders();

}  // namespace tercel
