#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

namespace tercel {

/// A limit on what `allocate` and `allocate_pages` hand out for one client: arrays, packed weights
/// and arenas. A block counts until it is freed, on whatever thread, and keeps the budget alive.
class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  /// Charges a budget for what this thread allocates, and what its parallel loops do.
  class Scope {
   public:
    explicit Scope(MemoryBudget& budget);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    MemoryBudget* outer_;
  };

  /// It must be made by `std::make_shared`.
  explicit MemoryBudget(int64_t limit) : limit_(std::min(limit, no_limit)) {}

  /// That of this thread's innermost scope, or null.
  static MemoryBudget* current();

  /// Throws `std::bad_alloc` if that would pass the limit. Code that tries another way after an
  /// `Error`, or blames the model for one, lets that pass.
  void charge(int64_t bytes);
  void refund(int64_t bytes) { used_ -= bytes; }
  /// Makes room for this much more, for good.
  void grant(int64_t bytes) { limit_ += bytes; }

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }
  /// The bytes of the latest charge that was refused since this was last asked, or 0.
  int64_t take_refusal() { return refused_.exchange(0); }

 private:
  static constexpr int64_t no_limit = int64_t{1} << 60;  // and no sum overflows

  std::atomic<int64_t> limit_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> refused_ = 0;
};

}  // namespace tercel
