#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backends/backend.h"
#include "backends/gpu/device.h"
#include "backends/gpu/lanes.h"
#include "backends/home.h"

namespace tercel::gpu {

/// The memory of one run.
struct Frame {
  Queue& queue;
  std::span<const Home> homes;
  std::span<const Buffer> constants;
  std::span<const Address> inputs;
  std::span<const Address> outputs;
  Address arena;
  /// One int64 for each kernel that checks indices. A place in no buffer is among these.
  Address bad_indices;
  /// The operands of a step on the host, and then its result.
  std::vector<Array> staged;

  Address at(const Place& place) const;
};

struct Command {
  std::function<void(Frame&)> run;
  /// Whether it waits for the queue or touches host memory, and so cannot be replayed.
  bool involves_host = false;
};

/// A flat list of commands. A run ends when the device has finished them.
class GpuPlan final : public Plan {
 public:
  struct Parts {
    std::vector<Command> commands;
    std::vector<Home> homes;
    std::vector<Buffer> constants;
    std::vector<bool> reads_input;
    /// For each kernel that checks indices, the length of the axis that they are on.
    std::vector<int64_t> checked_extents;
    PlanReport report;
    int64_t new_constant_bytes = 0;  ///< Those that no earlier plan had uploaded.
    int64_t new_weight_bytes = 0;    ///< The part of them that does not follow from the shapes.
  };

  GpuPlan(Device& device, Parts parts, std::shared_ptr<LanePool> lanes)
      : device_(device), parts_(std::move(parts)), lanes_(std::move(lanes)) {}

  void run(std::span<const Array> inputs, std::span<const Array> outputs,
           std::span<double> kernel_seconds) const override;
  PlanReport report() const override { return parts_.report; }
  int64_t footprint() const override;
  int64_t packed_bytes() const override { return parts_.new_weight_bytes; }

 private:
  void enqueue(Frame& frame) const;
  void time(Frame& frame, std::span<double> kernel_seconds) const;

  Device& device_;
  Parts parts_;
  std::shared_ptr<LanePool> lanes_;
  Fingerprint identity_ = Fingerprint::unique();
};

}  // namespace tercel::gpu
