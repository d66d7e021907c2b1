#include "core/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>

#include "core/allowance.h"
#include "core/fail.h"
#include "core/memory_budget.h"
#include "core/shapes.h"

namespace tercel {
namespace {

constexpr int64_t huge_page_bytes = int64_t{2} << 20;

// AddressSanitizer guards only the heap, and would not see an overrun into a block's slack.
#ifdef TERCEL_EXACT_BLOCKS
constexpr bool are_blocks_exact = true;
#else
constexpr bool are_blocks_exact = false;
#endif

std::byte* aligned_up(void* block, int64_t alignment) {
  const auto address = reinterpret_cast<intptr_t>(block);
  return static_cast<std::byte*>(block) + (round_up(address, alignment) - address);
}

// The system promises more memory than it has, and kills the process that takes it at its word. So
// blocks are counted, but for those so small that the count would cost more than they do.
constexpr int64_t least_counted_bytes = 64 << 10;
std::atomic<int64_t> counted_bytes = 0;

void forget(int64_t bytes) {
  if (bytes >= least_counted_bytes) counted_bytes -= bytes;
}

void count(int64_t bytes) {
  constexpr int64_t within_any_limit = 32 << 20;  // so a small model never reads the cgroup's files
  if (bytes < least_counted_bytes) return;
  const int64_t others = counted_bytes.fetch_add(bytes);
  if (others + bytes <= within_any_limit) return;
  // A container's limit can be raised while it runs, so it is read again before a refusal.
  static constinit std::atomic<int64_t> limit = 0;
  if (others + bytes > limit) limit = usable_memory_bytes();
  if (others + bytes <= limit) return;
  forget(bytes);
  fail(ErrorCode::out_of_memory,
       "cannot allocate {} bytes: {} are in use, and this process may have {}", bytes, others,
       limit.load());
}

[[noreturn]] void refuse(int64_t bytes) {
  forget(bytes);
  fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", bytes);
}

Memory from_heap(int64_t bytes) {
  count(bytes);
  // Aligned by hand, since aligned_alloc bypasses malloc's per-thread cache.
  void* block =
      are_blocks_exact ? memalign(cache_line_bytes, bytes) : std::malloc(bytes + cache_line_bytes);
  if (block == nullptr) refuse(bytes);
  return {aligned_up(block, cache_line_bytes), [block, bytes](std::byte*) {
            std::free(block);
            forget(bytes);
          }};
}

Memory from_pages(int64_t bytes) {
  count(bytes);
  const int64_t mapped = bytes + huge_page_bytes;
  void* block = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) refuse(bytes);
  return {aligned_up(block, huge_page_bytes), [block, bytes](std::byte*) {
            munmap(block, bytes + huge_page_bytes);
            forget(bytes);
          }};
}

Memory within_budget(Memory (&source)(int64_t), int64_t bytes) {
  if (MemoryBudget::current() == nullptr) return source(bytes);
  // About its alignment, its owners and the array that refers to it, so that no block is free.
  constexpr int64_t overhead_bytes = 384;
  const auto block = std::make_shared<std::pair<Charge, Memory>>(bytes + overhead_bytes, nullptr);
  block->second = source(bytes);
  return {block, block->second.get()};
}

}  // namespace

Memory allocate(int64_t bytes) { return within_budget(from_heap, bytes); }

Memory allocate_pages(int64_t bytes) {
  return within_budget(are_blocks_exact || bytes < huge_page_bytes / 16 ? from_heap : from_pages,
                       bytes);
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
