#pragma once

// All that the GPU compiler asks of OpenCL or CUDA. Failures are thrown as `Error`s.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/fingerprint.h"

namespace tercel {
struct Group;
}

namespace tercel::gpu {

class PlanBuilder;

enum class Dialect : uint8_t { opencl, cuda };

struct Traits {
  Dialect dialect = Dialect::opencl;
  /// Whether work-items run as loops on a processor's cores, where local memory gains nothing and
  /// wide vectors do.
  bool is_processor = false;
  bool shares_host_memory = false;
  bool has_f64 = true;
  int compute_units = 1;
  /// The most work-items that a group should have: a power of two, up to 256.
  int group_items = 256;
  /// The floats in one of a processor's vectors.
  int vector_floats = 1;
  int64_t local_bytes = 32 << 10;
  int64_t memory_bytes = 0;
};

/// A position in a buffer on the device.
struct Address {
  uint64_t handle = 0;  ///< The driver's own name for the buffer.
  int64_t offset = 0;   ///< In bytes.

  Address operator+(int64_t bytes) const { return {handle, offset + bytes}; }
  bool operator==(const Address&) const = default;
};

/// Owns a buffer, and points to its start.
using Buffer = std::shared_ptr<const Address>;

/// An argument that is passed by value, in the low `bytes` of `bits`.
struct Scalar {
  uint64_t bits = 0;
  int64_t bytes = 0;
};

struct Grid {
  int64_t groups = 1;
  int items = 1;  ///< In each group.
};

/// The name of the entry point in every source.
inline constexpr const char* entry_point = "tercel_kernel";

/// A driver's loaded kernel. Any number of threads may launch it.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;
};

/// Commands that run in order, for one thread at a time. They may be under way until `finish`
/// returns, and the host memory that they name must last that long.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  virtual void write(Address to, std::span<const std::byte> from) = 0;
  virtual void read(Address from, std::span<std::byte> to) = 0;
  virtual void copy(Address from, Address to, int64_t bytes) = 0;
  /// The kernel takes the buffers, as its dialect's `BUFFER` declares them, and then the scalars.
  virtual void launch(const Kernel& kernel, Grid grid, std::span<const Address> buffers,
                      std::span<const Scalar> scalars) = 0;
  virtual void finish() = 0;

  /// Calls `enqueue`, which names no host memory and does not wait. Equal keys mean the same
  /// commands on the same addresses, so a driver may repeat a recording of them instead.
  virtual void replay(const Fingerprint& /*key*/, const std::function<void()>& enqueue) {
    enqueue();
  }
};

/// One device. Thread-safe.
class Driver {
 public:
  struct Built {
    std::unique_ptr<const Kernel> kernel;
    std::string binary;
  };

  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual Traits traits() const = 0;
  /// All that a binary depends on besides its source: the device, the compiler and its options.
  virtual std::string compiler_identity() const = 0;

  /// At least one byte. Throws `out_of_memory`.
  virtual Buffer allocate(int64_t bytes) = 0;
  /// If it `shares_host_memory`, a buffer over those bytes. What kernels write to it is there after
  /// a `read` into the same bytes, which moves nothing.
  virtual Buffer wrap(std::span<std::byte> /*bytes*/, bool /*writes*/) { return nullptr; }

  virtual std::unique_ptr<Queue> make_queue() = 0;

  virtual Built build(const std::string& source) = 0;
  /// Null if the driver refuses the binary.
  virtual std::unique_ptr<const Kernel> load(std::string_view binary) = 0;

  /// Lowers a group to a call of the vendor's library, or returns false and adds nothing.
  virtual bool lower(PlanBuilder& /*builder*/, const Group& /*group*/) { return false; }
};

/// A device that a driver knows of, and that may yet fail to start.
struct Candidate {
  std::string name;   ///< Such as "opencl:2".
  std::string alias;  ///< Another that it answers to, if any.
  std::string description;
  bool is_gpu = true;
  std::function<std::unique_ptr<Driver>()> start;
};

}  // namespace tercel::gpu
