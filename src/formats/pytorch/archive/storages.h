#pragma once

#include <map>
#include <string>

#include "core/shapes.h"
#include "formats/pytorch/archive/zip.h"
#include "formats/pytorch/evaluation/machine.h"
#include "formats/source.h"

namespace tercel::pytorch {

/// A tensor, as a place in one of an archive's entries.
struct StoredTensor {
  std::string entry;
  int64_t type_code;
  Shape shape;
  Strides strides;
  int64_t offset;
  /// Of a quantized one: its scales and zero points, and their axis if they are lists.
  Objects quantization;
};

/// Makes constants of stored tensors. Those that share an entry share one weight.
class Storages {
 public:
  Storages(Machine& machine, const Source& source) : machine_(machine), source_(source) {}

  Object load(Zip& archive, StoredTensor stored);

 private:
  Tensor whole(std::string_view bytes, DType dtype, const Shape& shape);

  Machine& machine_;
  const Source& source_;
  std::map<std::pair<const char*, DType>, Tensor> wholes_;
};

}  // namespace tercel::pytorch
