#pragma once

// Tensors on a device. What is built on them follows the thread's `Modes`. tercel/device.h has
// the names, and a device that does not start is refused with `no_device`.
//
// An operation runs on the GPU of its operands, and its result stays there. Operands on the CPU are
// copied to it, and operands on two GPUs are refused.

#include <cstdint>
#include <memory>
#include <string_view>

#include "tercel/tensor.h"

namespace tercel {

/// A copy of the elements.
Tensor tensor(const Array& array, std::string_view device = "cpu");
/// Takes the array itself if it is on that device, and it must then not change while anything built
/// on the tensor is in use.
Tensor adopt(Array array, std::string_view device = "cpu");

/// The name of the device that computes `x`.
std::string_view device_of(const Tensor& x);
/// The value of `x` on that device. Its gradient comes back to the device of `x`.
Tensor to_device(const Tensor& x, std::string_view device);

/// Room on the GPU of `x` for a value that is to replace it: its own elements if nothing but this
/// handle can reach them, and otherwise a new array.
Array room_to_replace(const Tensor& x);

Tensor zeros(DType dtype, const Shape& shape, std::string_view device = "cpu");
Tensor ones(DType dtype, const Shape& shape, std::string_view device = "cpu");
/// Without a device, `full` is a constant that plans fold.
Tensor full(DType dtype, const Shape& shape, double value, std::string_view device);
/// Ones where the column is the row plus `diagonal`.
Tensor eye(DType dtype, int64_t rows, int64_t columns, int64_t diagonal = 0,
           std::string_view device = "cpu");
/// start, start + step, ..., up to and without `stop`.
Tensor arange(DType dtype, double start, double stop, double step = 1,
              std::string_view device = "cpu");

/// A seed and a count of draws, which name a stream of Philox numbers that is the same on every
/// device. Copies share the count. Thread-safe.
class Generator {
 public:
  explicit Generator(uint64_t seed);

  /// Starts over.
  void seed(uint64_t seed) const;

  /// The key of the next draw, for `random_bits`. In a compiled function, each call gets a new one.
  Tensor next_key(std::string_view device = "cpu") const;

 private:
  friend const Generator& default_generator();
  Generator();

  struct State;
  std::shared_ptr<State> state_;
};

/// The process's own. Until it is seeded, it differs from process to process.
const Generator& default_generator();

/// Floats in [low, high).
Tensor uniform(DType dtype, const Shape& shape, double low = 0, double high = 1,
               const Generator& generator = default_generator(), std::string_view device = "cpu");
/// Normal floats with mean 0 and variance 1.
Tensor randn(DType dtype, const Shape& shape, const Generator& generator = default_generator(),
             std::string_view device = "cpu");

}  // namespace tercel
