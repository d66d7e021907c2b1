#include "core/memory_budget.h"

#include <new>
#include <utility>

namespace tercel {
namespace {

thread_local constinit MemoryBudget* innermost = nullptr;

}  // namespace

MemoryBudget::Scope::Scope(MemoryBudget& budget) : outer_(std::exchange(innermost, &budget)) {}

MemoryBudget::Scope::~Scope() { innermost = outer_; }

MemoryBudget* MemoryBudget::current() { return innermost; }

void MemoryBudget::charge(int64_t bytes) {
  int64_t used = used_;
  do {
    if (used + bytes > limit_) {
      refused_ = bytes;
      throw std::bad_alloc();
    }
  } while (!used_.compare_exchange_weak(used, used + bytes));
}

}  // namespace tercel
