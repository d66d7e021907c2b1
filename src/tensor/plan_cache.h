#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "core/fingerprint.h"
#include "core/fork_delay.h"
#include "core/memory.h"

namespace tercel {

/// Room for some hundreds of plans of a small transformer.
inline constexpr int64_t default_cache_bytes = int64_t{32} << 20;

/// Plans by key, up to a total of their `footprint()`. Thread-safe.
///
/// It is a segmented LRU: plans that were used only once go first, so a stream of shapes that never
/// recur cannot push out those that do. The newest plan stays whatever its size, and is made before
/// any goes, since packed weights live only as long as some plan holds them.
template <class Value>
class PlanCache {
 public:
  struct Result {
    std::shared_ptr<const Value> plan;
    bool reused;
  };

  /// A footprint includes the weights that the plan was first to pack. So that the plans of a large
  /// model need not pack them in turns, there is more room for those, in proportion to its
  /// `weight_bytes`.
  explicit PlanCache(int64_t most_bytes = default_cache_bytes, int64_t weight_bytes = 0)
      : most_bytes_(most_bytes),
        discount_(static_cast<double>(most_bytes) /
                  static_cast<double>(most_bytes + room_per_weight_byte * weight_bytes)) {}
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;

  // Plans are made of small blocks, which the heap would otherwise keep.
  ~PlanCache() {
    on_trial_.clear();
    proven_.clear();
    if (index_.size() >= least_plans_to_trim) trim_heap();
  }

  /// The plan under `key`, from `make()` if there is none. Threads that want the same key wait for
  /// one of them to make it; those that want another do not. Finding a plan allocates nothing.
  template <class Make>
  Result find_or_make(const Fingerprint& key, const Make& make) {
    const ForkDelay delay;
    if (auto plan = find_or_claim(key)) return {std::move(plan), true};
    try {
      const std::shared_ptr<const Value> plan = make();
      insert({key, plan, charge_for(*plan)});
      return {plan, false};
    } catch (...) {
      give_up_claim(key);
      throw;
    }
  }

  /// For plans that hold under conditions which only making them brings out. `departure(plan)` is
  /// none if the plan fits, and otherwise a fingerprint of how it does not. The first plan is filed
  /// under `key`, one that departs from it under that key and the departure, and so on.
  template <class Make, class Departure>
  Result find_fitting(Fingerprint key, const Make& make, const Departure& departure) {
    for (;;) {
      Result found = find_or_make(key, make);
      const std::optional<Fingerprint> difference = departure(*found.plan);
      if (!difference) return found;
      key = fingerprint_of(key, *difference);
    }
  }

 private:
  // An 8-bit weight may be needed as it is, and folded to floats.
  static constexpr int64_t room_per_weight_byte = 5;
  static constexpr size_t least_plans_to_trim = 8;

  struct Entry {
    Fingerprint key;
    std::shared_ptr<const Value> plan;
    int64_t bytes;
    bool proven = false;
  };
  using Entries = std::list<Entry>;  // oldest first

  /// Its share of `most_bytes_`. Weights count at a discount, which is what makes their room. The
  /// rest counts in full, lest plans fill that room, but only so far that a few large ones can
  /// stay.
  int64_t charge_for(const Value& plan) const {
    const auto discounted = [&](int64_t bytes) {
      return static_cast<int64_t>(static_cast<double>(bytes) * discount_);
    };
    const int64_t rest = plan.footprint() - plan.packed_bytes();
    return discounted(plan.packed_bytes()) +
           std::max(std::min(rest, most_bytes_ / 8), discounted(rest));
  }

  std::shared_ptr<const Value> find_or_claim(const Fingerprint& key) {
    std::unique_lock lock(mutex_);
    for (;; claim_ended_.wait(lock)) {
      const auto [found, claimed] = index_.try_emplace(key);
      if (claimed) return nullptr;
      if (const auto& entry = found->second) {
        move_to_end(*entry, true);
        return (*entry)->plan;
      }
    }
  }

  void give_up_claim(const Fingerprint& key) {
    const std::scoped_lock lock(mutex_);
    index_.erase(key);
    claim_ended_.notify_all();
  }

  void insert(Entry entry) {
    Entries dropped;  // freed after the lock is
    const std::scoped_lock lock(mutex_);
    // Newcomers keep a quarter of the room, or two that take turns could never prove themselves.
    while (proven_bytes_ > most_bytes_ - most_bytes_ / 4) move_to_end(proven_.begin(), false);

    const auto newest = on_trial_.insert(on_trial_.end(), std::move(entry));
    index_[newest->key] = newest;
    bytes_ += newest->bytes;
    while (bytes_ > most_bytes_ && on_trial_.size() + proven_.size() > 1) {
      const auto oldest = on_trial_.size() > 1 ? on_trial_.begin() : proven_.begin();
      move_to_end(oldest, false);
      bytes_ -= oldest->bytes;
      index_.erase(oldest->key);
      dropped.splice(dropped.end(), on_trial_, oldest);
    }
    claim_ended_.notify_all();
  }

  void move_to_end(Entries::iterator entry, bool proven) {
    Entries& destination = proven ? proven_ : on_trial_;
    destination.splice(destination.end(), entry->proven ? proven_ : on_trial_, entry);
    if (entry->proven != proven) proven_bytes_ += proven ? entry->bytes : -entry->bytes;
    entry->proven = proven;
  }

  const int64_t most_bytes_;
  const double discount_;
  std::mutex mutex_;
  std::condition_variable claim_ended_;
  /// A key without an entry is claimed: some thread is making its plan.
  std::unordered_map<Fingerprint, std::optional<typename Entries::iterator>> index_;
  Entries on_trial_;
  Entries proven_;
  int64_t bytes_ = 0;
  int64_t proven_bytes_ = 0;
};

}  // namespace tercel
