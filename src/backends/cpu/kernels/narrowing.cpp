#include "backends/cpu/kernels/narrowing.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "backends/cpu/split.h"

namespace tercel::cpu {
namespace {

// Smaller weights are likely to stay in a cache.
constexpr int64_t least_weights = 1 << 16;

/// Whether some elements of the weight come back from `narrow` with the same bits.
bool survives(const Weight& weight, Range elements, DType narrow, const Routines& routines) {
  constexpr int64_t piece = 16 << 10;
  std::vector<uint32_t> before(std::min(piece, elements.size()));
  std::vector<uint16_t> between(before.size());
  std::vector<uint32_t> after(before.size());
  for (int64_t first = elements.first; first < elements.last; first += piece) {
    const int64_t count = std::min(piece, elements.last - first);
    weight.read(first * 4, std::as_writable_bytes(std::span(before).first(count)));
    routines.cast_loop(DType::f32, narrow)({{before.data()}, between.data(), count});
    routines.cast_loop(narrow, DType::f32)({{between.data()}, after.data(), count});
    if (before != after) return false;
  }
  return true;
}

bool fits(const Weight& weight, DType narrow, const Routines& routines, int threads) {
  // Weights that need all their bits show it at once.
  if (!survives(weight, {0, 256}, narrow, routines)) return false;
  std::atomic<bool> all_fit = true;
  Split(threads, element_count(weight.shape()), 1).run([&](Range elements, int) {
    if (all_fit && !survives(weight, elements, narrow, routines)) all_fit = false;
  });
  return all_fit;
}

/// The narrowest type of each weight that has been looked at, for as long as the weight lives.
class Verdicts {
 public:
  template <class Judge>
  DType of(const std::shared_ptr<const Weight>& weight, const Judge& judge) {
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(weight->identity()); found != entries_.end()) {
      return found->second.dtype;
    }
    lock.unlock();
    const DType dtype = judge();
    lock.lock();
    std::erase_if(entries_, [](const auto& entry) { return entry.second.weight.expired(); });
    entries_[weight->identity()] = {weight, dtype};
    return dtype;
  }

 private:
  struct Entry {
    std::weak_ptr<const Weight> weight;
    DType dtype;
  };

  std::mutex mutex_;
  std::unordered_map<Fingerprint, Entry> entries_;
};

}  // namespace

View narrowed_if_exact(PlanBuilder& builder, const View& weights) {
  const Tensor constant = builder.constant_behind(weights);
  const auto* leaf = constant ? as<kind::Constant>(constant) : nullptr;
  const Routines& routines = builder.routines();
  if (leaf == nullptr || constant.dtype() != DType::f32 || constant.size() < least_weights ||
      !routines.converts_f16 || builder.allows_bf16()) {
    return weights;
  }
  static Verdicts verdicts;
  const DType narrowest = verdicts.of(leaf->weight, [&] {
    for (const DType narrow : {DType::f16, DType::bf16}) {
      if (fits(*leaf->weight, narrow, routines, builder.threads())) return narrow;
    }
    return DType::f32;
  });
  if (narrowest == DType::f32) return weights;
  return builder.folded(cast(cast(constant, narrowest), DType::f32)).with(weights.layout);
}

}  // namespace tercel::cpu
