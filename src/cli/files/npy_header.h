#pragma once

// The Python dictionary at the head of a .npy file, as numpy.lib.format describes it.

#include <optional>
#include <string>
#include <string_view>

#include "cli/files/contents.h"
#include "tercel/dtype.h"
#include "tercel/shape.h"

namespace tercel::cli {

/// NumPy saves most types of ml_dtypes as opaque bytes. They are read as this one.
inline constexpr DType unnamed_minute_type = DType::f8e8m0;

struct NpyHeader {
  DType dtype = DType::f32;
  Shape shape;
  ByteOrder byte_order = ByteOrder::little;
  bool fortran_order = false;
  /// For strings, how many characters each has. `dtype` is then that of a character.
  std::optional<int64_t> string_width;
};

NpyHeader parse_npy_header(std::string_view text);

/// The dictionary for a little-endian array in C order.
std::string format_npy_header(const NpyHeader& header);

}  // namespace tercel::cli
