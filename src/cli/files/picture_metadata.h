#pragma once

// What stb passes over in a PNG or JPEG file.

#include <string_view>

namespace tercel::cli {

/// How the stored pixels lie, compared with the upright picture.
struct Orientation {
  bool transposed = false;
  bool rows_reversed = false;
  bool columns_reversed = false;
};

/// The EXIF orientation; upright if there is none that can be read, as a viewer would show it.
/// Throws on a PNG file whose chunks are cut short or fail their checksums.
Orientation orientation_of(std::string_view contents);

}  // namespace tercel::cli
