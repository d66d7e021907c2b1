#include "plugins/plugins.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "core/boundary.h"
#include "core/fail.h"
#include "core/fork_delay.h"
#include "plugins/search.h"
#include "plugins/started.h"
#include "tercel/backends.h"

namespace tercel::plugins {
namespace {

namespace fs = std::filesystem;

struct Entry {
  std::string name;
  fs::path file;
  bool was_added = false;
  fs::path engine_library;
  std::unique_ptr<const Plugin> started;
};

class Registry {
 public:
  /// In the order in which they are tried. The first call looks for the installed ones.
  std::list<Entry>& entries() {
    if (std::exchange(has_searched_, true)) return entries_;
    for (const auto& [name, path] : find_plugins()) {
      if (find(name) == entries_.end()) entries_.push_back({name, path});
    }
    return entries_;
  }

  Entry& named(std::string_view name) {
    const auto entry = find(name);
    if (entry == entries_.end()) fail(ErrorCode::no_device, "there is no plug-in {:?}", name);
    return *entry;
  }

  /// It goes before those that were only found, and takes the place of one with its name.
  void add(const std::string& name, const fs::path& file) {
    auto entry = find(name);
    if (entry == entries_.end()) entry = entries_.insert(entries_.end(), {name, file});
    std::error_code ignored;
    const bool is_other = entry->file != file && !fs::equivalent(entry->file, file, ignored);
    require(!is_other || !(entry->was_added || entry->started),
            "cannot add {}: there is a backend {:?} already, from {}", file.string(), name,
            entry->file.string());
    if (entry->was_added) return;
    entries_.splice(std::ranges::find(entries_, false, &Entry::was_added), entries_, entry);
    entry->file = file;
    entry->was_added = true;
  }

  void start(Entry& entry) const {
    const TercelPlugin& plugin = open_plugin(entry.file);
    require(plugin.name == entry.name, "{} calls itself {:?}", entry.file.string(),
            std::string_view(plugin.name));
    void* library =
        plugin.library != nullptr ? open_engine(plugin, entry.engine_library, packages) : nullptr;
    entry.started = start_plugin(plugin, library);
  }

  std::mutex mutex;
  std::vector<fs::path> packages;

 private:
  std::list<Entry>::iterator find(std::string_view name) {
    return std::ranges::find(entries(), name, &Entry::name);
  }

  std::list<Entry> entries_;
  bool has_searched_ = false;
};

/// It is never destroyed, since other threads may run while the process exits.
Registry& the_registry() {
  static auto* const registry = new Registry;
  return *registry;
}

template <class Use>
decltype(auto) with_registry(const Use& use) {
  const ForkSafeLock lock(the_registry().mutex);
  return at_boundary([&]() -> decltype(auto) { return use(the_registry()); });
}

}  // namespace

std::vector<std::string> names() {
  return with_registry([](Registry& registry) {
    std::vector<std::string> names(registry.entries().size());
    std::ranges::transform(registry.entries(), names.begin(), &Entry::name);
    return names;
  });
}

const Plugin& start(std::string_view name) {
  return with_registry([&](Registry& registry) -> const Plugin& {
    Entry& entry = registry.named(name);
    try {
      if (!entry.started) registry.start(entry);
    } catch (const Error& error) {
      fail(ErrorCode::no_device, "{} cannot start: {}", name, error.what());
    }
    return *entry.started;
  });
}

}  // namespace tercel::plugins

namespace tercel {

std::string add_backend(const std::filesystem::path& plugin) {
  return plugins::with_registry([&](plugins::Registry& registry) {
    require(!plugin.empty(), "the path of a plug-in cannot be empty");
    const std::filesystem::path file = std::filesystem::absolute(plugin);
    std::string name = plugins::open_plugin(file).name;
    registry.add(name, file);
    return name;
  });
}

void set_engine_library(std::string_view backend, const std::filesystem::path& library) {
  plugins::with_registry([&](plugins::Registry& registry) {
    plugins::Entry& entry = registry.named(backend);
    const auto path = library.empty() ? library : std::filesystem::absolute(library);
    require(!entry.started || entry.engine_library == path,
            "{} has started already, so its library cannot change", backend);
    entry.engine_library = path;
  });
}

void add_package_folder(const std::filesystem::path& folder) {
  plugins::with_registry([&](plugins::Registry& registry) { registry.packages.push_back(folder); });
}

}  // namespace tercel
