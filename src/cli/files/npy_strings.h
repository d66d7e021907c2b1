#pragma once

// NumPy's strings have one width, and are padded to it with zeros: either bytes, or UTF-32.

#include "tercel/array.h"

namespace tercel::cli {

/// `stored` has a row of characters for each string, as uint8 or uint32.
Array strings_from(const Array& stored, const Shape& shape);

/// The reverse, as UTF-32 unless some string is not UTF-8.
Array padded_characters(const Array& strings);

}  // namespace tercel::cli
