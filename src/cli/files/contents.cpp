#include "cli/files/contents.h"

#include <algorithm>

#include "cli/text.h"
#include "core/fail.h"
#include "core/file.h"

namespace tercel::cli {
namespace {

std::string first_bytes(const File& file, int64_t count) {
  std::string bytes(std::min(count, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace

FileKind kind_of_file(const std::filesystem::path& path) {
  const std::string start = first_bytes(File(path), png_signature.size());
  if (start.starts_with(npy_signature)) return FileKind::npy;
  if (start.starts_with("PK")) return FileKind::npz;
  if (start.starts_with(png_signature) || start.starts_with("\xFF\xD8")) return FileKind::picture;
  require(!start.empty(), "{} is empty", path.string());
  require(!start.starts_with('\x80'), "{} is a Python pickle; save the array with numpy.save",
          path.string());
  fail(ErrorCode::bad_input, "{} is not a .npy, .npz, PNG or JPEG file: it starts with \"{}\"",
       path.string(), one_line(start));
}

std::string read_contents(const std::filesystem::path& path, int64_t most_bytes) {
  const File file(path);
  require(file.size() <= most_bytes, "{} has {}, and the limit for such a file is {}",
          path.string(), quantity_text(file.size(), "B"), quantity_text(most_bytes, "B"));
  return first_bytes(file, file.size());
}

uint32_t number_in(std::string_view bytes, ByteOrder order) {
  uint32_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char byte = bytes[order == ByteOrder::big ? i : bytes.size() - 1 - i];
    number = number << 8U | static_cast<uint8_t>(byte);
  }
  return number;
}

}  // namespace tercel::cli
