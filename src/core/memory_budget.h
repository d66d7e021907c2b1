#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>

namespace tercel {

class Charge;

/// A limit on the memory that the library takes for one client. It covers all that `allocate` and
/// `allocate_pages` give, and whatever else a small model could make large.
///
/// Passing it throws `std::bad_alloc`, which gets through code that tries another way after an
/// `Error`, or blames the model for one.
class MemoryBudget : public std::enable_shared_from_this<MemoryBudget> {
 public:
  /// Makes a budget the current one of this thread, and of its parallel loops.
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
  explicit MemoryBudget(int64_t limit) : limit_(std::min(limit, no_limit)) { is_ever_made = true; }

  /// Null if there is none.
  static MemoryBudget* current() {
    return is_ever_made.load(std::memory_order_relaxed) ? innermost() : nullptr;
  }

  /// Makes room for this much more, for good.
  void grant(int64_t bytes) { limit_ += bytes; }

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }
  /// The bytes of the latest charge that was refused since this was last asked, or 0.
  int64_t take_refusal() { return refused_.exchange(0); }

 private:
  friend class Charge;

  static constexpr int64_t no_limit = int64_t{1} << 60;  // and no sum overflows
  /// Spares other processes the look at a thread-local, for each node that they make.
  static inline std::atomic<bool> is_ever_made = false;

  static MemoryBudget* innermost();

  std::atomic<int64_t> limit_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> refused_ = 0;
};

/// Bytes that count against the budget that was current when this was made, if there was one. They
/// do until it is destroyed, on whatever thread.
class Charge {
 public:
  explicit Charge(int64_t bytes = 0);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

  void add(int64_t bytes);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  int64_t bytes_ = 0;
};

/// While one lives, `charge_records` on this thread adds to its charge.
class Ledger {
 public:
  explicit Ledger(Charge& charge);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

 private:
  Charge* outer_;
};

/// For a parser, whose records are too many and too small for each to have a `Charge`.
void charge_records(int64_t estimated_bytes);

}  // namespace tercel
