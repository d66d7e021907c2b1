// A file is named by the fingerprint of the compiler and the source, so a stale one is never found.
// It holds a fingerprint of that name and the binary, and then the binary.

#include "backends/gpu/kernel_cache.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>

#include "backends/gpu/source/prelude.h"
#include "core/replacement.h"
#include "core/text.h"
#include "tercel/error.h"

namespace tercel::gpu {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ending = ".kernel";

Fingerprint fingerprint_of_text(std::string_view text) {
  return Fingerprint::of_bytes(std::as_bytes(std::span(text)));
}

std::string seal(const fs::path& file, std::string_view binary) {
  return in_hex(fingerprint_of(file.filename().string(), fingerprint_of_text(binary)));
}

std::optional<std::string> read_entry(const fs::path& file) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  constexpr size_t seal_size = 32;
  const std::string_view text = contents.view();
  if (text.size() <= seal_size || !text.starts_with(seal(file, text.substr(seal_size)))) return {};
  return std::string(text.substr(seal_size));
}

void write_entry(const fs::path& file, const std::string& binary) {
  std::error_code ignored;
  // A binary is code, which nobody else should be able to replace.
  if (fs::create_directories(file.parent_path(), ignored)) {
    fs::permissions(file.parent_path(), fs::perms::owner_all, ignored);
  }
  try {
    const std::string contents = seal(file, binary) + binary;
    Replacement replacement(file);
    replacement.write(std::as_bytes(std::span(contents)));
    replacement.commit();
  } catch (const Error&) {
    return;  // a full or read-only disk only costs time
  }
}

/// Removes the oldest entries beyond 512 MiB.
void trim(const fs::path& folder) {
  std::error_code error;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (entry->path().extension() == ending)
      files.emplace_back(entry->last_write_time(error), *entry);
  }
  std::ranges::sort(files, std::greater());
  uintmax_t bytes = 0;
  for (const auto& [time, file] : files) {
    if (const uintmax_t size = fs::file_size(file, error); !error) bytes += size;
    if (bytes > uintmax_t{512} << 20) fs::remove(file, error);
  }
}

}  // namespace

fs::path default_cache_folder() {
  if (const char* named = std::getenv("TERCEL_CACHE_DIR")) return named;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches != '\0') return fs::path(caches) / "tercel";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home != '\0' ? fs::path(home) / ".cache/tercel" : fs::path();
}

KernelCache::KernelCache(Driver& driver, fs::path folder)
    : driver_(driver), folder_(std::move(folder)) {}

const Kernel& KernelCache::get(const std::string& source) {
  std::unique_lock table_lock(mutex_);
  Entry& entry = entries_[fingerprint_of_text(source)];
  table_lock.unlock();
  const std::scoped_lock lock(entry.mutex);
  if (!entry.kernel) entry.kernel = make(prelude(driver_.traits().dialect) + source);
  return *entry.kernel;
}

std::unique_ptr<const Kernel> KernelCache::make(const std::string& source) {
  if (folder_.empty()) return driver_.build(source).kernel;
  const Fingerprint key = fingerprint_of_text(driver_.compiler_identity() + '\0' + source);
  const fs::path file = folder_ / in_hex(key).append(ending);
  if (const std::optional<std::string> binary = read_entry(file)) {
    if (std::unique_ptr<const Kernel> kernel = driver_.load(*binary)) return kernel;
  }
  Driver::Built built = driver_.build(source);
  std::call_once(trimmed_, trim, folder_);
  write_entry(file, built.binary);
  return std::move(built.kernel);
}

}  // namespace tercel::gpu
