#pragma once

#include <map>
#include <span>
#include <vector>

#include "backends/gpu/device.h"

namespace tercel::gpu {

/// Gives each array of a run an address on the device: its own, that of its host memory where the
/// device shares that, or else one in the lane's memory, with a copy.
class Bindings {
 public:
  /// The first `used_bytes` of the lane are taken.
  Bindings(Device& device, std::span<const Array> inputs, const std::vector<bool>& reads_input,
           std::span<const Array> outputs, int64_t used_bytes);

  int64_t lane_bytes() const { return lane_bytes_; }

  /// These are complete after `upload`.
  std::span<const Address> inputs() const { return std::span(addresses_).subspan(outputs_.size()); }
  std::span<const Address> outputs() const { return std::span(addresses_).first(outputs_.size()); }

  void upload(Queue& queue, Address lane);
  /// Returns when the queue has finished and the outputs are in place.
  void download(Queue& queue);

 private:
  /// An array that the device reaches in or through host memory.
  struct Hosted {
    size_t position;
    Array array;
    bool is_copied;
  };

  struct Wrapped {
    const std::byte* end;
    Buffer buffer;
  };

  void bind(size_t position, const Array& array, bool writes);
  const Address* wrap(std::span<std::byte> bytes, bool writes);

  Device& device_;
  std::span<const Array> outputs_;
  std::vector<Address> addresses_;  // the outputs' first
  std::vector<Hosted> hosted_;
  std::map<const std::byte*, Wrapped> wrapped_;
  int64_t lane_bytes_;
};

}  // namespace tercel::gpu
