#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "backends/cpu/frame.h"
#include "core/memory.h"

namespace tercel::cpu {

/// Working memory for runs. A run leases a block, so there are as many as have run at once, each
/// as large as the largest plan that it has served.
class ArenaPool {
 public:
  struct Block {
    Memory memory;
    int64_t bytes = 0;
  };

  ArenaPool() = default;
  ArenaPool(const ArenaPool&) = delete;
  ArenaPool& operator=(const ArenaPool&) = delete;
  ~ArenaPool();

  std::unique_ptr<Block> lease(int64_t bytes);
  void give_back(std::unique_ptr<Block> block);

 private:
  // No lock, since a fork could catch one held. A block that finds no empty slot is freed.
  std::array<std::atomic<Block*>, 256> idle_{};
};

/// A flat list of calls into one arena.
class CpuPlan final : public Plan {
 public:
  struct Parts {
    std::vector<Kernel> kernels;
    std::vector<Home> homes;
    std::vector<std::shared_ptr<const void>> constants;
    PlanReport report;
    int64_t scratch_stride = 0;
    int64_t scratch_bytes = 0;       ///< Of all workers.
    int64_t new_constant_bytes = 0;  ///< Those that no earlier plan had made.
    int64_t packed_bytes = 0;
  };

  CpuPlan(Parts parts, std::shared_ptr<ArenaPool> arenas)
      : parts_(std::move(parts)), arenas_(std::move(arenas)) {}

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override;
  PlanReport report() const override { return parts_.report; }
  int64_t footprint() const override;
  int64_t packed_bytes() const override { return parts_.packed_bytes; }

 private:
  Parts parts_;
  std::shared_ptr<ArenaPool> arenas_;
};

}  // namespace tercel::cpu
