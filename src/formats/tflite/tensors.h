#pragma once

// What a file says of a tensor.

#include <map>
#include <optional>

#include "formats/source.h"
#include "formats/tflite/table.h"
#include "ops/quantization.h"
#include "tercel/model.h"

namespace tercel::tflite {

/// A complex tensor is read as two real ones.
bool is_complex(const Table& tensor);
DType element_type(const Table& tensor);

ValueInfo declaration_of(const Table& tensor, std::string name);

/// Shaped to broadcast against the tensor. It has no scale if the tensor holds plain numbers.
ops::Quantization quantization_of(const Table& tensor);

/// The buffers of a model. Tensors that share one share a weight.
class Buffers {
 public:
  Buffers(const Table& model, const Source& source);

  /// No tensor if the file holds no elements for it.
  Tensor elements_of(const Table& tensor);

 private:
  std::string_view bytes_of(const Table& buffer) const;

  const Source& source_;
  std::vector<Table> buffers_;
  std::map<std::tuple<const char*, size_t, DType>, Tensor> weights_;
  size_t bytes_taken_ = 0;
};

}  // namespace tercel::tflite
