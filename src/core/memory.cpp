#include "core/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>

#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/shapes.h"

namespace tercel {
namespace {

constexpr int64_t huge_page_bytes = int64_t{2} << 20;

[[noreturn]] void refuse(int64_t bytes) {
  fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", bytes);
}

std::byte* aligned_up(void* block, int64_t alignment) {
  const auto address = reinterpret_cast<intptr_t>(block);
  return static_cast<std::byte*>(block) + (round_up(address, alignment) - address);
}

Memory from_heap(int64_t bytes) {
  // Aligned by hand, since aligned_alloc bypasses malloc's per-thread cache.
  void* block = std::malloc(bytes + cache_line_bytes);
  if (block == nullptr) refuse(bytes);
  return {aligned_up(block, cache_line_bytes), [block](std::byte*) { std::free(block); }};
}

Memory from_pages(int64_t bytes) {
  const int64_t mapped = bytes + huge_page_bytes;
  void* block = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) refuse(bytes);
  std::byte* start = aligned_up(block, huge_page_bytes);

  return {start, [block, mapped](std::byte*) { munmap(block, mapped); }};
}

class ChargedBlock {
 public:
  ChargedBlock(MemoryBudget& budget, int64_t bytes)
      : budget_(budget.shared_from_this()), bytes_(bytes + overhead_bytes) {
    budget_->charge(bytes_);
  }
  ChargedBlock(const ChargedBlock&) = delete;
  ChargedBlock& operator=(const ChargedBlock&) = delete;
  ~ChargedBlock() { budget_->refund(bytes_); }

  Memory memory;

 private:
  // About its alignment, its owners and the array that refers to it, so that no block is free.
  static constexpr int64_t overhead_bytes = 384;

  std::shared_ptr<MemoryBudget> budget_;
  int64_t bytes_;
};

Memory within_budget(Memory (&source)(int64_t), int64_t bytes) {
  MemoryBudget* budget = MemoryBudget::current();
  if (budget == nullptr) return source(bytes);
  const auto block = std::make_shared<ChargedBlock>(*budget, bytes);
  block->memory = source(bytes);
  return {block, block->memory.get()};
}

}  // namespace

Memory allocate(int64_t bytes) { return within_budget(from_heap, bytes); }

Memory allocate_pages(int64_t bytes) {
  return within_budget(bytes < huge_page_bytes / 16 ? from_heap : from_pages, bytes);
}

void prefer_huge_pages(const Memory& block, int64_t bytes) {
  if (bytes >= huge_page_bytes) madvise(block.get(), bytes, MADV_HUGEPAGE);
}

void populate(std::byte* start, int64_t bytes) {
  constexpr int64_t least_bytes = 64 << 10;  // and a multiple of any size of page
  std::byte* first = aligned_up(start, least_bytes);
  if (bytes >= 2 * least_bytes) madvise(first, start + bytes - first, MADV_POPULATE_WRITE);
}

void trim_heap() {
#ifdef __GLIBC__  // other allocators do it unasked
  malloc_trim(0);
#endif
}

}  // namespace tercel
