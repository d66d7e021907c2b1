#include "core/memory_budget.h"

#include <new>
#include <utility>

namespace tercel {
namespace {

thread_local constinit MemoryBudget* current_budget = nullptr;
thread_local constinit Charge* records = nullptr;

}  // namespace

MemoryBudget::Scope::Scope(MemoryBudget& budget) : outer_(std::exchange(current_budget, &budget)) {}

MemoryBudget::Scope::~Scope() { current_budget = outer_; }

MemoryBudget* MemoryBudget::innermost() { return current_budget; }

Charge::Charge(int64_t bytes) {
  if (MemoryBudget* budget = MemoryBudget::current()) budget_ = budget->shared_from_this();
  add(bytes);
}

Charge::~Charge() {
  if (budget_) budget_->used_ -= bytes_;
}

void Charge::add(int64_t bytes) {
  if (!budget_) return;
  int64_t used = budget_->used_;
  do {
    if (bytes > budget_->limit_ - used) {
      budget_->refused_ = bytes;
      throw std::bad_alloc();
    }
  } while (!budget_->used_.compare_exchange_weak(used, used + bytes));
  bytes_ += bytes;
}

Ledger::Ledger(Charge& charge) : outer_(std::exchange(records, &charge)) {}

Ledger::~Ledger() { records = outer_; }

void charge_records(int64_t estimated_bytes) {
  if (records != nullptr) records->add(estimated_bytes);
}

}  // namespace tercel
