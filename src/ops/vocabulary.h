#pragma once

#include "ops/kernel.h"

namespace tercel::ops {

/// A list of strings, integers or floats to look elements up in. NaN matches NaN, and a key that
/// is repeated stands at its last position.
class Vocabulary {
 public:
  /// What becomes of an element that is not among the keys.
  enum class Strangers : uint8_t { come_last, are_errors };

  explicit Vocabulary(const Array& keys, Strangers strangers = Strangers::come_last);

  int64_t size() const { return size_; }

  /// The int64 position of each element among the keys, or `size()`.
  Tensor positions(const Tensor& x) const;

 private:
  DType dtype_;
  int64_t size_;
  Kernel kernel_;
};

}  // namespace tercel::ops
