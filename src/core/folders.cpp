#include "core/folders.h"

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace tercel {

namespace fs = std::filesystem;

Folders folders_listed_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  Folders folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

void add_matches(Folders& folders, const fs::path& folder, std::string_view tail) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (fs::is_directory(entry->path() / tail, error)) folders.push_back(entry->path() / tail);
  }
}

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
    for (const fs::path& prefix : folders_listed_in(variable)) {
      add_matches(folders, prefix / "lib", "site-packages");
    }
  }
  return folders;
}

}  // namespace tercel
