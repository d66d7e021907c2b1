#include "cli/files/picture_metadata.h"

#include <zlib.h>

#include <algorithm>

#include "cli/files/contents.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

/// As much of the stretch as lies within `bytes`.
std::string_view part_of(std::string_view bytes, size_t start, size_t length) {
  return bytes.substr(std::min(start, bytes.size()), length);
}

/// Each chunk is a length, a type, that many bytes, and a checksum of the type and the bytes.
std::string_view exif_in_png(std::string_view contents) {
  std::string_view exif;
  for (size_t at = png_signature.size();;) {
    const size_t length = number_in(part_of(contents, at, 4), ByteOrder::big);
    const size_t end = at + length + 12;
    require(end <= contents.size(), "it is cut short");
    const std::string_view chunk = contents.substr(at + 4, length + 4);
    require(crc32_z(0, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()) ==
                number_in(contents.substr(end - 4, 4), ByteOrder::big),
            "it is damaged, as the checksum of its chunk at byte {} shows", at);
    if (chunk.starts_with("IEND")) return exif;
    if (chunk.starts_with("eXIf")) exif = chunk.substr(4);
    at = end;
  }
}

/// Each segment before the scan is 0xFF, a marker, and a length that counts itself.
std::string_view exif_in_jpeg(std::string_view contents) {
  constexpr std::string_view exif_prefix("Exif\0\0", 6);
  constexpr char app1 = '\xE1';
  constexpr char start_of_scan = '\xDA';
  for (size_t at = 2;;) {
    at = contents.find_first_not_of('\xFF', contents.find('\xFF', at));  // markers may be padded
    if (at == std::string_view::npos || contents[at] == start_of_scan) return {};
    const size_t length = number_in(part_of(contents, at + 1, 2), ByteOrder::big);
    const std::string_view data = part_of(part_of(contents, at + 1, length), 2, length);
    if (contents[at] == app1 && data.starts_with(exif_prefix)) {
      return data.substr(exif_prefix.size());
    }
    at += 1 + length;
  }
}

/// EXIF data is a TIFF file. Its first directory is a count, and entries of twelve bytes: a tag, a
/// type, a count and a value.
uint32_t orientation_code(std::string_view tiff) {
  constexpr uint32_t orientation_tag = 0x112;
  constexpr uint32_t long_type = 4;
  const ByteOrder order = tiff.starts_with("MM") ? ByteOrder::big : ByteOrder::little;
  const auto number = [&](size_t at, size_t width) {
    return number_in(part_of(tiff, at, width), order);
  };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + 12 * index;
    if (number(entry, 2) != orientation_tag) continue;
    return number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
  }
  return 1;
}

}  // namespace

Orientation orientation_of(std::string_view contents) {
  const bool png = contents.starts_with(png_signature);
  switch (orientation_code(png ? exif_in_png(contents) : exif_in_jpeg(contents))) {
    case 2: return {.columns_reversed = true};
    case 3: return {.rows_reversed = true, .columns_reversed = true};
    case 4: return {.rows_reversed = true};
    case 5: return {.transposed = true};
    case 6: return {.transposed = true, .rows_reversed = true};
    case 7: return {.transposed = true, .rows_reversed = true, .columns_reversed = true};
    case 8: return {.transposed = true, .columns_reversed = true};
    default: return {};
  }
}

}  // namespace tercel::cli
