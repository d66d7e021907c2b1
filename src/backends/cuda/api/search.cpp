#include "backends/cuda/api/search.h"

#include <dlfcn.h>

#include <filesystem>
#include <optional>

#include "core/folders.h"

namespace tercel::cuda {
namespace {

namespace fs = std::filesystem;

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
    for (const fs::path& toolkit : folders_listed_in(variable))
      folders.push_back(toolkit / "lib64");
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
  if (const Folders chosen = folders_listed_in("TERCEL_CUDA_LIBRARY_PATH"); !chosen.empty()) {
    return find_in(chosen, file).value_or(chosen.front() / file);
  }
  if (dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return file;
  if (const std::optional<std::string> found = find_in(wheel_folders(), file)) return *found;
  if (dlopen(file.c_str(), RTLD_LAZY) != nullptr) return file;
  return find_in(toolkit_folders(), file).value_or(file);
}

}  // namespace tercel::cuda
