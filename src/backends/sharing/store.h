#pragma once

// Constants that several processes hold once.
//
// A group's file is vast and sparse, and a constant lies in the slot that its hash picks. Whoever
// writes or empties a slot holds its write lock. Whoever uses it holds a read lock, which belongs
// to the mapping, so the system drops it with the last process that could read through that
// mapping.
//
// Each process makes the constant itself, and takes the shared one only if all its bytes are equal.
// So no hash, version or processor is trusted, nor is a writer that was killed halfway.

#include <span>

#include "core/memory.h"

namespace tercel::sharing {

class Store {
 public:
  explicit Store(int file) : file_(file) {}

  /// The one that `share_weights` chose, unless this thread is in an `Unshared` scope. Or null.
  static const Store* current();

  /// Whether a constant of that size is worth a mapping of its own, and fits in a slot.
  static bool takes(int64_t bytes);

  /// Read-only memory with the same bytes, or null if they cannot be shared.
  Memory share(std::span<const std::byte> bytes) const;

 private:
  int file_;
};

/// While one lives, its thread's constants are not shared. It is for plans that run only once.
class Unshared {
 public:
  Unshared();
  Unshared(const Unshared&) = delete;
  Unshared& operator=(const Unshared&) = delete;
  ~Unshared();
};

}  // namespace tercel::sharing
