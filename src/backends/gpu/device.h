#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "backends/gpu/buffer_pool.h"
#include "backends/gpu/driver.h"
#include "backends/gpu/kernel_cache.h"
#include "backends/registry.h"
#include "tercel/array.h"

namespace tercel::gpu {

/// A started driver, with what all of its plans and arrays share. It must outlive them.
/// Thread-safe.
class Device {
 public:
  Device(std::string name, std::string description, std::unique_ptr<Driver> driver,
         std::filesystem::path cache_folder = default_cache_folder());

  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const Traits& traits() const { return traits_; }

  /// Throws `no_device` in a process that was forked after the device started.
  void expect_usable() const;

  Driver& driver() { return *driver_; }
  KernelCache& kernels() { return kernels_; }
  BufferPool& buffers() { return buffers_; }
  /// The weights that some plan has uploaded.
  Registry<const Address>& constants() { return constants_; }

  /// An array that is not initialised. If it `recycles`, its memory may come from an array that has
  /// gone, and go to a later one.
  Array make_array(DType dtype, const Shape& shape, bool recycles = true);
  /// An array over a buffer that holds at least its bytes.
  Array make_array(DType dtype, const Shape& shape, Buffer buffer);
  /// Where the elements are, or null unless they are on this device.
  const Address* address_of(const Array& array) const;

  /// These three return when they are done.
  void write(Address to, std::span<const std::byte> from);
  void read(Address from, std::span<std::byte> to);
  void copy(Address from, Address to, int64_t bytes);

 private:
  std::string name_;
  std::string description_;
  std::unique_ptr<Driver> driver_;
  Traits traits_;
  KernelCache kernels_;
  BufferPool buffers_;
  Registry<const Address> constants_;
  std::mutex transfer_mutex_;
  std::unique_ptr<Queue> transfers_;
  int process_;
};

}  // namespace tercel::gpu
