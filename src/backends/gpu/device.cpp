#include "backends/gpu/device.h"

#include <unistd.h>

#include "core/device_memory.h"
#include "core/fail.h"

namespace tercel::gpu {
namespace {

class ArrayMemory final : public DeviceMemory {
 public:
  ArrayMemory(Device& device, Buffer buffer) : device_(device), buffer_(std::move(buffer)) {}

  std::string_view device() const override { return device_.name(); }
  void read(std::span<std::byte> to) const override { device_.read(*buffer_, to); }
  void write(std::span<const std::byte> from) const override { device_.write(*buffer_, from); }

  const Address* address_on(const Device& device) const {
    return &device == &device_ ? buffer_.get() : nullptr;
  }

 private:
  Device& device_;
  Buffer buffer_;
};

/// Idle buffers take from the host's memory if it is shared, and there they are cheap to get again.
int64_t most_idle_bytes(const Traits& traits) {
  return traits.shares_host_memory ? int64_t{256} << 20 : traits.memory_bytes / 8;
}

}  // namespace

Device::Device(std::string name, std::string description, std::unique_ptr<Driver> driver,
               std::filesystem::path cache_folder)
    : name_(std::move(name)),
      description_(std::move(description)),
      driver_(std::move(driver)),
      traits_(driver_->traits()),
      kernels_(*driver_, std::move(cache_folder)),
      buffers_(*driver_, most_idle_bytes(traits_)),
      transfers_(driver_->make_queue()),
      process_(getpid()) {}

void Device::expect_usable() const {
  if (getpid() == process_) return;
  fail(ErrorCode::no_device,
       "{} was started before this process was forked, and its driver does not survive that; "
       "start workers with \"spawn\", or fork before any GPU is used",
       name_);
}

Array Device::make_array(DType dtype, const Shape& shape, bool recycles) {
  expect_usable();
  require(dtype != DType::string, "{} cannot hold strings", name_);
  const int64_t bytes = element_count(shape) * size_of(dtype);
  return make_array(dtype, shape, recycles ? buffers_.lease(bytes) : buffers_.allocate(bytes));
}

Array Device::make_array(DType dtype, const Shape& shape, Buffer buffer) {
  return Array::in_memory_of(dtype, shape, std::make_shared<ArrayMemory>(*this, std::move(buffer)));
}

const Address* Device::address_of(const Array& array) const {
  const auto* memory = dynamic_cast<const ArrayMemory*>(array.device_memory());
  return memory != nullptr ? memory->address_on(*this) : nullptr;
}

void Device::write(Address to, std::span<const std::byte> from) {
  expect_usable();
  const std::scoped_lock lock(transfer_mutex_);
  transfers_->write(to, from);
  transfers_->finish();
}

void Device::read(Address from, std::span<std::byte> to) {
  expect_usable();
  const std::scoped_lock lock(transfer_mutex_);
  transfers_->read(from, to);
  transfers_->finish();
}

void Device::copy(Address from, Address to, int64_t bytes) {
  expect_usable();
  const std::scoped_lock lock(transfer_mutex_);
  transfers_->copy(from, to, bytes);
  transfers_->finish();
}

}  // namespace tercel::gpu
