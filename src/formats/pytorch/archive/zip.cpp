#include "formats/pytorch/archive/zip.h"

#include <algorithm>

#define ZLIB_CONST
#include <zlib.h>

#include "formats/pytorch/archive/cursor.h"

namespace tercel::pytorch {
namespace {

constexpr size_t end_record_size = 22;
constexpr uint64_t is_in_zip64 = 0xFFFFFFFF;
constexpr uint64_t deflated = 8;
constexpr uint64_t best_ratio_of_deflate = 1032;

size_t find_end_record(std::string_view bytes) {
  if (bytes.size() < end_record_size) return std::string_view::npos;
  // A comment of up to 64 KiB may follow it.
  const size_t start = bytes.size() - std::min(bytes.size(), end_record_size + 0xFFFF);
  const size_t found = bytes.substr(start).rfind("PK\5\6", bytes.size() - start - end_record_size);
  return found == std::string_view::npos ? found : start + found;
}

/// The count of entries, and where their directory begins.
std::pair<uint64_t, uint64_t> find_directory(std::string_view bytes) {
  const size_t end = find_end_record(bytes);
  constexpr size_t locator_size = 20;
  if (end >= locator_size && Cursor(bytes, end - locator_size).take(4) == "PK\6\7") {
    const uint64_t record = Cursor(bytes, end - locator_size + 8).number(8);
    return {Cursor(bytes, record + 32).number(8), Cursor(bytes, record + 48).number(8)};
  }
  return {Cursor(bytes, end + 10).number(2), Cursor(bytes, end + 16).number(4)};
}

/// Holds no value if the entry is damaged.
Array inflate_all(std::string_view stored, uint64_t size, uint64_t checksum) {
  if (size / best_ratio_of_deflate > stored.size() || std::max(size, stored.size()) > UINT32_MAX)
    return {};
  const Array text = Array::uninitialized(DType::u8, {static_cast<int64_t>(size)});
  auto* const first = reinterpret_cast<Bytef*>(text.data());
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(stored.data()),
                  .avail_in = static_cast<uInt>(stored.size()),
                  .next_out = first,
                  .avail_out = static_cast<uInt>(size)};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
  inflateEnd(&stream);
  return is_whole && crc32_z(0, first, size) == checksum ? text : Array();
}

}  // namespace

bool Zip::is_whole(std::string_view bytes) {
  return find_end_record(bytes) != std::string_view::npos;
}

Zip::Zip(std::string_view bytes) : bytes_(bytes) {
  const auto [count, start] = find_directory(bytes);
  Cursor directory(bytes, start);
  uint64_t room = bytes.size();
  for (uint64_t i = 0; i < count; ++i) {
    const std::string_view header = directory.take(46);
    const auto field = [&](size_t offset, size_t width) {
      return Cursor(header, offset).number(width);
    };
    if (!header.starts_with("PK\1\2"))
      fail(ErrorCode::invalid_model, "its zip directory is damaged");
    Entry entry{field(10, 2), field(16, 4), field(20, 4), field(24, 4), field(42, 4)};
    const std::string_view name = directory.take(field(28, 2));
    for (Cursor extras(directory.take(field(30, 2))); !extras.at_end();) {
      const bool is_zip64 = extras.number(2) == 1;
      Cursor extra(extras.take(extras.number(2)));
      for (uint64_t* number : {&entry.size, &entry.stored_size, &entry.offset}) {
        if (is_zip64 && *number == is_in_zip64) *number = extra.number(8);
      }
    }
    directory.take(field(32, 2));
    // Entries that overlap could make a small file cost any amount of memory.
    if (entry.stored_size > room)
      fail(ErrorCode::invalid_model, "its zip entries are larger than it is");
    room -= entry.stored_size;
    entries_.emplace(name.substr(name.find('/') + 1), std::move(entry));
  }
}

bool Zip::has_folder(std::string_view name) const {
  const auto next = entries_.lower_bound(name);
  return next != entries_.end() && next->first.starts_with(name);
}

std::string_view Zip::read(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(ErrorCode::invalid_model, "it lacks the entry {:?}", name);
  Entry& entry = found->second;
  Cursor cursor(bytes_, entry.offset);
  const bool has_header = cursor.take(26).starts_with("PK\3\4");
  const uint64_t name_size = cursor.number(2);
  cursor.take(name_size + cursor.number(2));
  const std::string_view stored = cursor.take(entry.stored_size);
  if (has_header && entry.method == 0) return stored;
  if (entry.method == deflated && !entry.inflated.has_value())
    entry.inflated = inflate_all(stored, entry.size, entry.checksum);
  if (!has_header || !entry.inflated.has_value()) {
    fail(ErrorCode::invalid_model, "its entry {:?} is damaged, or compressed in an unusual way",
         name);
  }
  return {reinterpret_cast<const char*>(entry.inflated.data()), entry.size};
}

}  // namespace tercel::pytorch
