#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "core/fail.h"

namespace tercel::wasi_nn {

static_assert(std::endian::native == std::endian::little, "as WebAssembly is");

/// A list, as it lies in a guest's memory.
struct Slice {
  uint32_t pointer;
  uint32_t count;
};

/// The only way to a guest's memory. Nothing there is aligned, and another of the guest's threads
/// may change it at any time, so each value is copied out once and checked afterwards.
class GuestMemory {
 public:
  /// A checked place for a result, so that a call can fail on it before it does anything.
  class Result {
   public:
    explicit Result(std::byte* place) : place_(place) {}
    void set(uint32_t value) const { std::memcpy(place_, &value, sizeof(value)); }

   private:
    std::byte* place_;
  };

  explicit GuestMemory(std::span<std::byte> bytes) : bytes_(bytes) {}

  // `what` names the range in the error.
  std::span<std::byte> bytes(uint64_t pointer, uint64_t size, std::string_view what) const {
    require(pointer + size <= bytes_.size(),
            "{}, of {} bytes at {}, does not lie in the guest's memory of {}", what, size, pointer,
            bytes_.size());
    return bytes_.subspan(pointer, size);
  }

  /// Fills `values` from `pointer`.
  template <class T>
  void read(uint32_t pointer, std::span<T> values, std::string_view what) const {
    std::ranges::copy(bytes(pointer, values.size_bytes(), what),
                      std::as_writable_bytes(values).begin());
  }

  Result result(uint32_t pointer) const {
    return Result(bytes(pointer, sizeof(uint32_t), "the result").data());
  }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace tercel::wasi_nn
