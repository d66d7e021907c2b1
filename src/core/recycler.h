#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

#include "core/memory.h"

namespace tercel {

/// An allocator of single objects, for a type that is made and dropped in bursts. Each thread keeps
/// up to `Most` of the blocks that it frees. Left to malloc, they would end up scattered between
/// objects that stay, and each would cost several cache misses.
template <class T, size_t Most>
class Recycler {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names
  using value_type = T;
  template <class Other>
  struct rebind {
    using other = Recycler<Other, Most>;
  };
  // NOLINTEND(readability-identifier-naming)

  Recycler() = default;
  template <class Other>
  explicit Recycler(const Recycler<Other, Most>& /*other*/) {}
  bool operator==(const Recycler&) const = default;

  T* allocate(size_t count) {
    if (count != 1 || first == nullptr) return std::allocator<T>().allocate(count);
    ++room;
    T* block = take_first();
    // Between bursts the blocks leave the cache, so the next is fetched while this one is filled.
    for (size_t offset = 0; first != nullptr && offset < sizeof(T); offset += cache_line_bytes) {
      __builtin_prefetch(reinterpret_cast<std::byte*>(first) + offset, 1);
    }
    return block;
  }

  void deallocate(T* block, size_t count) {
    if (count != 1 || room == 0) {
      std::allocator<T>().deallocate(block, count);
      return;
    }
    thread_local const Closer closer;
    --room;
    first = new (block) Link{first};
  }

 private:
  struct Link {
    Link* next;
  };

  /// Empties the list when its thread ends. Objects that go later still are freed at once.
  struct Closer {  // NOLINT(*-special-member-functions): there is one a thread, never copied
    ~Closer() {
      room = 0;
      while (first != nullptr) std::allocator<T>().deallocate(take_first(), 1);
    }
  };

  static T* take_first() { return reinterpret_cast<T*>(std::exchange(first, first->next)); }

  static inline thread_local Link* first = nullptr;
  static inline thread_local size_t room = Most;
};

}  // namespace tercel
