#include "plugins/search.h"

#include <dlfcn.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "core/fail.h"
#include "core/folders.h"

namespace tercel::plugins {
namespace {

namespace fs = std::filesystem;

/// It is read at load, since the loader may have found the library by a relative path.
const fs::path own_folder = [] {
  Dl_info library{};
  std::error_code ignored;
  if (dladdr(&own_folder, &library) == 0) return fs::path();
  return fs::absolute(library.dli_fname, ignored).parent_path();
}();

/// In the order of their names.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix))
      files.push_back(fs::absolute(entry->path(), error));
  }
  std::ranges::sort(files);
  return files;
}

/// With or without a version after its name.
std::optional<fs::path> find_library(const Folders& folders, const std::string& name) {
  for (const fs::path& folder : folders) {
    for (const fs::path& file : files_in(folder, name)) {
      const std::string version = file.filename().native().substr(name.size());
      if (version.find_first_not_of(".0123456789") == std::string::npos) return file;
    }
  }
  return std::nullopt;
}

Folders wheel_folders(const TercelPlugin& plugin, std::span<const fs::path> packages) {
  if (plugin.library_in_wheel == nullptr) return {};
  Folders folders(packages.begin(), packages.end());
  if (own_folder.filename() == "tercel") folders.push_back(own_folder.parent_path());
  std::ranges::copy(package_folders(), std::back_inserter(folders));
  for (fs::path& folder : folders) folder /= plugin.library_in_wheel;
  return folders;
}

/// The loader itself would find only a name without a version, which few packages install.
Folders loader_folders() {
  Folders folders;
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo size{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return folders;
  std::vector<Dl_serinfo> list(size.dls_size / sizeof(size) + 1, size);
  if (dlinfo(program, RTLD_DI_SERINFO, list.data()) != 0) return folders;
  for (const Dl_serpath& folder : std::span(&list[0].dls_serpath[0], size.dls_cnt))
    folders.emplace_back(folder.dls_name);
  return folders;
}

void* open_library(const fs::path& file) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail(ErrorCode::no_device, "{}", dlerror());
  return handle;
}

}  // namespace

std::vector<PluginFile> find_plugins() {
  constexpr std::string_view prefix = "tercel_";
  Folders folders = folders_listed_in("TERCEL_PLUGIN_PATH");
  if (!own_folder.empty()) folders.push_back(own_folder / "tercel-plugins");
  std::vector<PluginFile> found;
  for (const fs::path& folder : folders) {
    for (const fs::path& file : files_in(folder, prefix)) {
      if (file.extension() == ".so")
        found.push_back({file.stem().native().substr(prefix.size()), file});
    }
  }
  return found;
}

void* open_engine(const TercelPlugin& plugin, fs::path chosen, std::span<const fs::path> packages) {
  std::string variable = fmt::format("TERCEL_{}_LIBRARY", plugin.name);
  for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
  if (const char* value = std::getenv(variable.c_str()); value != nullptr && chosen.empty())
    chosen = value;
  if (!chosen.empty()) {
    std::error_code error;
    if (!fs::is_directory(chosen, error)) return open_library(fs::absolute(chosen, error));
    return open_library(find_library({chosen}, plugin.library).value_or(chosen / plugin.library));
  }

  if (const auto file = find_library(wheel_folders(plugin, packages), plugin.library))
    return open_library(*file);
  if (const auto file = find_library(loader_folders(), plugin.library)) return open_library(*file);
  if (void* handle = dlopen(plugin.library, RTLD_NOW | RTLD_LOCAL)) return handle;
  fail(ErrorCode::no_device, "{}; {}, or set {} to its path", dlerror(),
       plugin.library_advice != nullptr ? plugin.library_advice : "install it", variable);
}

}  // namespace tercel::plugins
