#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace tercel {

/// The elements of an array on a device. An array may use just the start of them.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  virtual ~DeviceMemory() = default;

  /// Its name, which lasts as long as the process.
  virtual std::string_view device() const = 0;

  virtual void read(std::span<std::byte> destination) const = 0;
  virtual void write(std::span<const std::byte> source) const = 0;
};

}  // namespace tercel
