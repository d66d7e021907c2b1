#pragma once

// The Python dictionary at the head of a .npy file, as numpy.lib.format describes it.

#include <string>
#include <string_view>

#include "cli/files/contents.h"
#include "tercel/dtype.h"
#include "tercel/shape.h"

namespace tercel::cli {

struct NpyHeader {
  DType dtype = DType::f32;
  Shape shape;
  ByteOrder byte_order = ByteOrder::little;
  bool fortran_order = false;
};

NpyHeader parse_npy_header(std::string_view text);

/// The dictionary for a little-endian array in C order.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace tercel::cli
