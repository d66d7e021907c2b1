#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "backends/home.h"
#include "tercel/array.h"

namespace tercel::cpu {

/// A place in the working memory that each worker has to itself. All kernels use the same, so it
/// stays in that worker's cache.
struct Scratch {
  int64_t offset = 0;
};

/// The memory of one run.
struct Frame {
  std::span<const Home> homes;
  std::byte* arena;
  std::byte* scratch_memory;
  int64_t scratch_stride;
  std::span<const Array> inputs;
  std::span<const Array> outputs;

  template <class T = float>
  T* at(const Place& place) const {
    if (place.buffer < 0) return nullptr;
    const Home& home = homes[place.buffer];
    std::byte* base =
        home.space == Home::Space::constant ? home.constant
        : home.space == Home::Space::arena
            ? arena + home.position
            : (home.space == Home::Space::input ? inputs : outputs)[home.position].data();
    return reinterpret_cast<T*>(base + place.offset);
  }

  template <class T = float>
  T* at(const Scratch& scratch, int worker) const {
    return reinterpret_cast<T*>(scratch_memory + worker * scratch_stride + scratch.offset);
  }
};

using Kernel = std::function<void(const Frame&)>;

}  // namespace tercel::cpu
