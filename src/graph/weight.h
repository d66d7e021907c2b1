#pragma once

#include <memory>
#include <span>

#include "core/fingerprint.h"
#include "tercel/array.h"
#include "tercel/tensor.h"

namespace tercel {

class File;

/// The elements of a constant: in memory, or still in the model's file.
class Weight {
 public:
  explicit Weight(Array array);
  /// Throws unless the file holds that many bytes at `offset`.
  Weight(DType dtype, const Shape& shape, std::shared_ptr<const File> file, int64_t offset);

  DType dtype() const { return array_.dtype(); }
  const Shape& shape() const { return array_.shape(); }
  int64_t byte_size() const { return array_.byte_size(); }

  /// Tiny weights, such as shapes and scalars, are the same when their values are. Any other is
  /// the same only as itself, so its bytes are never read to tell.
  const Fingerprint& identity() const { return identity_; }

  /// The array, if the weight is in memory.
  const Array* resident() const { return file_ ? nullptr : &array_; }

  /// The array, read from the file if need be.
  Array load() const;

  /// Copies some of the bytes, from byte `offset` on.
  void read(int64_t offset, std::span<std::byte> destination) const;

 private:
  Array array_;  // only the type and shape, if there is a file
  std::shared_ptr<const File> file_;
  int64_t offset_ = 0;
  Fingerprint identity_;
};

Tensor constant(std::shared_ptr<const Weight> weight);

}  // namespace tercel
