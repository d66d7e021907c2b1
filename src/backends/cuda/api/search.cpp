#include "backends/cuda/api/search.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <sstream>
#include <vector>

namespace tercel::cuda {
namespace {

namespace fs = std::filesystem;
using Folders = std::vector<fs::path>;

/// The folders that a variable of the environment lists.
Folders listed_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  Folders folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

/// What "folder/*/tail" matches.
void add_matches(Folders& folders, const fs::path& folder, std::string_view tail) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (fs::is_directory(entry->path() / tail, error)) folders.push_back(entry->path() / tail);
  }
}

/// In Python, those from which an extension has been loaded, as NumPy's has. Then those of the
/// active environment, for any other program.
Folders package_folders() {
  Folders folders;
  const auto visit = [](dl_phdr_info* object, size_t /*size*/, void* data) {
    auto& found = *static_cast<Folders*>(data);
    constexpr std::string_view ending = "-packages/";
    const std::string_view path = object->dlpi_name;
    if (const size_t at = path.rfind(ending); at != std::string_view::npos) {
      fs::path folder = path.substr(0, at + ending.size());
      if (std::ranges::count(found, folder) == 0) found.push_back(std::move(folder));
    }
    return 0;
  };
  dl_iterate_phdr(visit, &folders);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const fs::path& prefix : listed_in(variable)) {
      add_matches(folders, prefix / "lib", "site-packages");
    }
  }
  return folders;
}

// CUDA 12 has a folder for each wheel, and CUDA 13 one for most of them.
Folders wheel_folders() {
  Folders folders;
  for (const fs::path& packages : package_folders())
    add_matches(folders, packages / "nvidia", "lib");
  return folders;
}

Folders toolkit_folders() {
  Folders folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    for (const fs::path& toolkit : listed_in(variable)) folders.push_back(toolkit / "lib64");
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

std::optional<std::string> find_in(const Folders& folders, const std::string& file) {
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / file, ignored)) return folder / file;
  }
  return std::nullopt;
}

}  // namespace

std::string locate(const std::string& file) {
  if (const Folders chosen = listed_in("TERCEL_CUDA_LIBRARY_PATH"); !chosen.empty()) {
    return find_in(chosen, file).value_or(chosen.front() / file);
  }
  if (dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return file;
  if (const std::optional<std::string> found = find_in(wheel_folders(), file)) return *found;
  if (dlopen(file.c_str(), RTLD_LAZY) != nullptr) return file;
  return find_in(toolkit_folders(), file).value_or(file);
}

}  // namespace tercel::cuda
