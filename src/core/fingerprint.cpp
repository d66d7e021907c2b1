#include "core/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>

namespace tercel {

Fingerprint Fingerprint::of_bytes(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

Fingerprint Fingerprint::unique() {
  static std::atomic<uint64_t> issued = 0;
  return {.low = issued.fetch_add(1, std::memory_order_relaxed) + 1};
}

void Fingerprinter::condense() {
  const Fingerprint so_far = finish();
  used_ = 0;
  add(so_far);
}

}  // namespace tercel
