#include "formats/tflite/table.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <memory>

#include "core/fail.h"

namespace tercel::tflite {
namespace {

using flatbuffers::uoffset_t;

const uint8_t* as_bytes(const char* text) { return reinterpret_cast<const uint8_t*>(text); }

flatbuffers::Verifier verifier_of(std::string_view bytes) {
  return flatbuffers::Verifier(as_bytes(std::to_address(bytes.begin())), bytes.size(),
                               {.check_alignment = false});
}

void expect_inside(bool is_inside) {
  if (!is_inside) {
    fail(ErrorCode::invalid_model, "it points past its own end; is it a truncated download?");
  }
}

}  // namespace

// In a larger file, only weights lie past the reach of offsets. Honest models read most of their
// structure twice, and a function once for each call.
Table::File::File(std::string_view bytes)
    : bytes_(bytes.substr(0, FLATBUFFERS_MAX_BUFFER_SIZE - 1)),
      budget_(8 * std::clamp<size_t>(bytes.size(), 1 << 19, 1 << 24)) {}

Table Table::File::root() {
  Table nothing;
  nothing.file_ = this;
  return {*this, nothing.follow(std::to_address(bytes_.begin()))};
}

void Table::File::spend(size_t bytes) {
  if (bytes > budget_) {
    fail(ErrorCode::unsupported, "its parts refer to one another too often for a file of its size");
  }
  budget_ -= bytes;
}

Table::Table(File& file, const char* start) : file_(&file), start_(start) {
  file.spend(2 * sizeof(uoffset_t));
  expect_inside(verifier_of(file.bytes_).VerifyTableStart(as_bytes(start)));
}

const char* Table::scalar(int field, size_t size) const {
  if (start_ == nullptr) return nullptr;
  const auto* table = reinterpret_cast<const flatbuffers::Table*>(start_);
  const auto offset = table->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
  if (offset == 0) return nullptr;
  expect_inside(verifier_of(file_->bytes_).VerifyFieldStruct(as_bytes(start_), offset, size, 1));
  return start_ + offset;
}

const char* Table::follow(const char* offset) const {
  const uoffset_t distance = verifier_of(file_->bytes_).VerifyOffset(offset - file_->bytes_.data());
  expect_inside(distance != 0);
  return offset + distance;
}

std::string_view Table::vector(int field, size_t item_size) const {
  const char* offset = scalar(field, sizeof(uoffset_t));
  if (offset == nullptr) return {};
  const char* start = follow(offset);
  expect_inside(verifier_of(file_->bytes_).VerifyVectorOrString(as_bytes(start), item_size));
  return {start + sizeof(uoffset_t), flatbuffers::ReadScalar<uoffset_t>(start) * item_size};
}

std::string_view Table::counted(int field, size_t item_size) const {
  const std::string_view bytes = vector(field, item_size);
  if (!bytes.empty()) file_->spend(bytes.size());
  return bytes;
}

Table Table::table(int field) const {
  const char* offset = scalar(field, sizeof(uoffset_t));
  return offset != nullptr ? Table(*file_, follow(offset)) : Table();
}

std::vector<Table> Table::tables(int field) const {
  const std::string_view offsets = vector(field, sizeof(uoffset_t));
  std::vector<Table> all;
  for (size_t at = 0; at < offsets.size(); at += sizeof(uoffset_t)) {
    all.push_back({*file_, follow(&offsets[at])});
  }
  return all;
}

void fail_on_index(std::string_view kind, int64_t index, size_t count) {
  fail(ErrorCode::invalid_model, "it names {} {}, but there are only {}", kind, index, count);
}

}  // namespace tercel::tflite
