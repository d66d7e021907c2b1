#pragma once

#include <atomic>

#include "backends/gpu/driver.h"

namespace tercel::testing {

/// OpenCL's first device, with traits of a test's choosing, and counts of what is asked of it.
class WatchedDriver final : public gpu::Driver {
 public:
  struct Counts {
    std::atomic<int> builds, loads, queues, allocations;
    std::atomic<int64_t> bytes_written;
  };

  explicit WatchedDriver(Counts& counts);

  gpu::Traits traits() const override { return claimed; }
  std::string compiler_identity() const override { return real_->compiler_identity() + version; }
  gpu::Buffer allocate(int64_t bytes) override;
  gpu::Buffer wrap(std::span<std::byte> bytes, bool writes) override {
    return real_->wrap(bytes, writes);
  }
  std::unique_ptr<gpu::Queue> make_queue() override;
  Built build(const std::string& source) override;
  std::unique_ptr<const gpu::Kernel> load(std::string_view binary) override;

  gpu::Traits claimed;
  std::string version;
  /// Source that goes just before each kernel.
  std::string flaw;
  bool refuses_binaries = false;

 private:
  Counts& counts_;
  std::unique_ptr<gpu::Driver> real_;
};

}  // namespace tercel::testing
