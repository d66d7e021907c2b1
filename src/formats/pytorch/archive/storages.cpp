#include "formats/pytorch/archive/storages.h"

#include "formats/context.h"
#include "formats/pytorch/archive/element_types.h"
#include "formats/pytorch/evaluation/calls.h"
#include "ops/strided.h"

namespace tercel::pytorch {

// It gets the shape of the first tensor in it where that fits, so that most tensors are plain
// weights, which plans pack straight from the file.
Tensor Storages::whole(std::string_view bytes, DType dtype, const Shape& shape) {
  Tensor& known = wholes_[{bytes.data(), dtype}];
  if (known) return known;
  const int64_t count = std::ssize(bytes) / size_of(dtype);
  const Shape stored = element_count(shape) == count ? shape : Shape{count};
  return known = source_.weight(dtype, stored, bytes);
}

Object Storages::load(Zip& archive, StoredTensor stored) {
  const bool is_complex = is_complex_code(stored.type_code);
  machine_.heap.spend(32);
  Cell* cell = reading("the tensor in", stored.entry, [&] {
    if (is_complex) {
      for (int64_t& stride : stored.strides) stride = element_count({stride, 2});
      stored.offset = element_count({stored.offset, 2});
      stored.shape.push_back(2);
      stored.strides.push_back(1);
    }
    const Tensor all =
        whole(archive.read(stored.entry), dtype_from_code(stored.type_code), stored.shape);
    return machine_.tensor(machine_.listing.add_constant(
        ops::strided(reshape(all, {all.size()}), stored.shape, stored.strides, stored.offset)));
  });
  cell->is_contiguous = stored.offset == 0 && stored.strides == row_major_strides(stored.shape);
  if (!stored.quantization.empty()) {
    stored.quantization.insert(stored.quantization.begin(), cell);
    return call(machine_,
                stored.quantization.size() > 3 ? "quantized_decomposed.dequantize_per_channel"
                                               : "quantized_decomposed.dequantize_per_tensor",
                stored.quantization);
  }
  return is_complex ? call(machine_, "view_as_complex", {cell}) : cell;
}

}  // namespace tercel::pytorch
