#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <ranges>
#include <span>
#include <tuple>
#include <type_traits>

namespace tercel {

/// 128 bits that stand for a thing. Equal fingerprints are taken to mean equal things.
struct Fingerprint {
  uint64_t low = 0;
  uint64_t high = 0;

  static Fingerprint of_bytes(std::span<const std::byte> bytes);

  /// One that nothing else in this process has.
  static Fingerprint unique();

  bool operator==(const Fingerprint&) const = default;
};

/// Takes the fingerprint of a sequence of numbers, padding-free structs, tuples and ranges.
class Fingerprinter {
 public:
  template <class T>
  Fingerprinter& add(const T& value) {
    if constexpr (std::ranges::sized_range<T>) {
      add(static_cast<uint32_t>(std::ranges::size(value)));
      for (const auto& item : value) add(item);
    } else if constexpr (requires { typename std::tuple_size<T>::type; }) {
      std::apply([this](const auto&... items) { (this->add(items), ...); }, value);
    } else {
      static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>);
      if (used_ + sizeof value > buffer_.size()) condense();
      std::memcpy(buffer_.data() + used_, &value, sizeof value);
      used_ += sizeof value;
    }
    return *this;
  }

  Fingerprint finish() const { return Fingerprint::of_bytes({buffer_.data(), used_}); }

 private:
  void condense();

  std::array<std::byte, 240> buffer_;  // the most that XXH3 hashes on its short path
  size_t used_ = 0;
};

template <class... Values>
Fingerprint fingerprint_of(const Values&... values) {
  Fingerprinter fingerprinter;
  (fingerprinter.add(values), ...);
  return fingerprinter.finish();
}

}  // namespace tercel

template <>
struct std::hash<tercel::Fingerprint> {
  size_t operator()(const tercel::Fingerprint& fingerprint) const noexcept {
    return fingerprint.low;
  }
};
