#pragma once

#include "backends/cpu/kernels/packing.h"

namespace tercel::cpu {

/// Panels whose rows are joined into words. Each ends with the int32 sums of its columns.
struct WordPanels : Panels {
  WordPanels(int64_t depth, int64_t columns, const WordFormat& format, const Routines& routines)
      : Panels(depth, columns, routines),
        words(round_up(ceil_div(depth, format.depth), std::max<int64_t>(format.step, 1)) +
              format.step),
        column_bytes(round_up(words * format.column_bytes, 4) + 4) {}

  int64_t matrix_bytes() const { return padded_columns * column_bytes; }

  template <class Byte>
  std::span<Byte> bytes(Byte* matrix, int64_t panel) const {
    return {matrix + first_column(panel) * column_bytes,
            static_cast<size_t>(width(panel) * column_bytes)};
  }

  int32_t* column_sums(const std::byte* matrix, int64_t panel) const {
    const std::byte* end = std::to_address(bytes(matrix, panel).end());
    return reinterpret_cast<int32_t*>(const_cast<std::byte*>(end)) - width(panel);
  }

  int64_t words;
  int64_t column_bytes;
};

/// Whether the zero points of a quantized layer's weights are all 0, once those are signed.
bool has_centered_weights(const Tensor& layer);

/// As `pack`, into words: from 8-bit integers, which become signed, or from floats.
View pack_words(PlanBuilder& builder, const View& matrices, int batch_rank,
                const WordFormat& format);

}  // namespace tercel::cpu
