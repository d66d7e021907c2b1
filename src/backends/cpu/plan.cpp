#include "backends/cpu/plan.h"

#include <optional>

#include "backends/host_arrays.h"
#include "core/stopwatch.h"
#include "tercel/cancel.h"

namespace tercel::cpu {

ArenaPool::~ArenaPool() {
  for (const std::atomic<Block*>& slot : idle_) delete slot.load();
}

std::unique_ptr<ArenaPool::Block> ArenaPool::lease(int64_t bytes) {
  std::unique_ptr<Block> block;
  for (auto* slot = idle_.begin(); !block && slot != idle_.end(); ++slot) {
    if (slot->load(std::memory_order_relaxed) != nullptr) block.reset(slot->exchange(nullptr));
  }
  if (!block) block = std::make_unique<Block>();
  if (block->bytes < bytes) {
    // With room to spare, for shapes that grow a little at each run.
    block->bytes = std::max(bytes, block->bytes + block->bytes / 4);
    block->memory.reset();
    block->memory = allocate_pages(block->bytes);
    // A modest arena is quicker to get on small pages, and no slower to use.
    if (constexpr int64_t modest = 32 << 20; bytes <= modest) populate(block->memory.get(), bytes);
    prefer_huge_pages(block->memory, block->bytes);
  }
  return block;
}

void ArenaPool::give_back(std::unique_ptr<Block> block) {
  Block* const released = block.release();
  for (std::atomic<Block*>& slot : idle_) {
    if (Block* empty = nullptr; slot.compare_exchange_strong(empty, released)) return;
  }
  delete released;
}

void CpuPlan::run(std::span<const Array> inputs, std::span<const Array> outputs,
                  std::span<double> kernel_seconds) const {
  if (run_on_host_copies(*this, inputs, outputs, kernel_seconds)) return;
  std::unique_ptr<ArenaPool::Block> arena =
      arenas_->lease(parts_.scratch_bytes + parts_.report.arena_bytes);
  std::byte* memory = arena->memory.get();
  const Frame frame{
      parts_.homes, memory + parts_.scratch_bytes, memory, parts_.scratch_stride, inputs, outputs};
  std::optional<Stopwatch> stopwatch;
  if (!kernel_seconds.empty()) stopwatch.emplace();
  for (size_t index = 0; const Kernel& kernel : parts_.kernels) {
    CancelScope::check();
    kernel(frame);
    if (stopwatch) kernel_seconds[index++] = stopwatch->lap();
  }
  arenas_->give_back(std::move(arena));
}

int64_t CpuPlan::footprint() const {
  constexpr int64_t bytes_per_kernel = 2048;  // its layouts, its report and its share of the homes
  return std::ssize(parts_.kernels) * bytes_per_kernel + parts_.new_constant_bytes;
}

}  // namespace tercel::cpu
