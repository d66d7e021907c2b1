#include "backends/watched_driver.h"

#include "backends/opencl/devices.h"

namespace tercel::testing {
namespace {

using gpu::Address;

class WatchedQueue final : public gpu::Queue {
 public:
  WatchedQueue(std::unique_ptr<Queue> real, WatchedDriver::Counts& counts)
      : real_(std::move(real)), counts_(counts) {}

  void write(Address to, std::span<const std::byte> from) override {
    counts_.bytes_written += std::ssize(from);
    real_->write(to, from);
  }
  void read(Address from, std::span<std::byte> to) override { real_->read(from, to); }
  void copy(Address from, Address to, int64_t bytes) override { real_->copy(from, to, bytes); }
  void launch(const gpu::Kernel& kernel, gpu::Grid grid, std::span<const Address> buffers,
              std::span<const gpu::Scalar> scalars) override {
    real_->launch(kernel, grid, buffers, scalars);
  }
  void finish() override { real_->finish(); }

 private:
  std::unique_ptr<Queue> real_;
  WatchedDriver::Counts& counts_;
};

}  // namespace

WatchedDriver::WatchedDriver(Counts& counts)
    : counts_(counts), real_(opencl::find_devices().front().start()) {
  claimed = real_->traits();
}

gpu::Buffer WatchedDriver::allocate(int64_t bytes) {
  ++counts_.allocations;
  return real_->allocate(bytes);
}

std::unique_ptr<gpu::Queue> WatchedDriver::make_queue() {
  ++counts_.queues;
  return std::make_unique<WatchedQueue>(real_->make_queue(), counts_);
}

gpu::Driver::Built WatchedDriver::build(const std::string& source) {
  ++counts_.builds;
  std::string flawed = source;
  return real_->build(flawed.insert(flawed.rfind("KERNEL"), flaw));
}

std::unique_ptr<const gpu::Kernel> WatchedDriver::load(std::string_view binary) {
  ++counts_.loads;
  return real_->load(refuses_binaries ? "not a binary, whatever the driver" : binary);
}

}  // namespace tercel::testing
