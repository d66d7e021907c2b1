#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backends/gpu/driver.h"

namespace tercel::gpu {

/// TERCEL_CACHE_DIR, or else tercel in the user's cache folder. Empty for none.
std::filesystem::path default_cache_folder();

/// Compiles each source once: for the process, and in a folder for later ones. Thread-safe.
class KernelCache {
 public:
  KernelCache(Driver& driver, std::filesystem::path folder);

  /// `source` lacks the dialect's prelude. The kernel lasts as long as the cache.
  const Kernel& get(const std::string& source);

 private:
  struct Entry {
    std::mutex mutex;
    std::unique_ptr<const Kernel> kernel;
  };

  std::unique_ptr<const Kernel> make(const std::string& source);

  Driver& driver_;
  std::filesystem::path folder_;
  std::mutex mutex_;
  std::unordered_map<Fingerprint, Entry> entries_;
  std::once_flag trimmed_;
};

}  // namespace tercel::gpu
