#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cuda/context.h"

namespace tercel::cuda {

struct cudnnContext;

/// A stream that waits for no other, and the pinned memory that its transfers go through. Its
/// context must be current.
///
/// That memory has two halves, so that the host fills or empties one while the device is busy with
/// the other.
class Stream {
 public:
  explicit Stream(const Context& context);

  CUstream handle() const { return handle_.get(); }

  void write(CUdeviceptr to, std::span<const std::byte> from);
  /// The bytes are there after `finish`.
  void read(CUdeviceptr from, std::span<std::byte> to);
  void finish();

  /// Its own, since a handle of cuDNN serves one thread and one capture at a time.
  std::shared_ptr<cudnnContext> cudnn;

 private:
  struct Arrival {
    std::span<const std::byte> staged;
    std::byte* destination;
  };

  struct Half {
    std::shared_ptr<void> memory;
    std::shared_ptr<CUevent_st> last_use;
    size_t used = 0;
    std::vector<Arrival> arrivals;

    void deliver();
  };

  /// At least one byte of the present half, and at most that many.
  std::span<std::byte> take(size_t bytes);
  void swap_halves();
  void forget_arrivals();

  std::shared_ptr<CUstream_st> handle_;
  Half present_;
  Half previous_;
};

}  // namespace tercel::cuda
