#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "core/fingerprint.h"

namespace tercel {

/// Finds the constants that some plan still holds. Thread-safe.
template <class T>
class Registry {
 public:
  std::shared_ptr<T> find(const Fingerprint& identity) {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(identity);
    return found == entries_.end() ? nullptr : found->second.lock();
  }

  void add(const Fingerprint& identity, const std::shared_ptr<T>& constant) {
    const std::scoped_lock lock(mutex_);
    if (entries_.size() >= next_sweep_) {
      std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * entries_.size() + 64;
    }
    entries_[identity] = constant;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Fingerprint, std::weak_ptr<T>> entries_;
  size_t next_sweep_ = 0;
};

}  // namespace tercel
