#include "graph/weight.h"

#include <algorithm>

#include "core/fail.h"
#include "core/file.h"

namespace tercel {
namespace {

constexpr int64_t most_bytes_known_by_value = 128;

}  // namespace

Weight::Weight(Array array) : array_(std::move(array)) {
  require(array_.has_value(), "a constant needs an array that holds a value");
  const bool is_tiny = byte_size() <= most_bytes_known_by_value && dtype() != DType::string;
  identity_ = is_tiny ? Fingerprint::of_bytes(array_.bytes()) : Fingerprint::unique();
}

Weight::Weight(DType dtype, const Shape& shape, std::shared_ptr<const File> file, int64_t offset)
    : array_(Array::borrow(dtype, shape, nullptr)),
      file_(std::move(file)),
      offset_(offset),
      identity_(Fingerprint::unique()) {
  if (offset < 0 || offset > file_->size() - byte_size()) {
    fail(ErrorCode::invalid_model, "{} has {} bytes, too few for {} {} at offset {}", file_->name(),
         file_->size(), dtype, shape, offset);
  }
}

Array Weight::load() const {
  if (!file_) return array_;
  Array array = Array::uninitialized(dtype(), shape());
  read(0, array.bytes());
  return array;
}

void Weight::read(int64_t offset, std::span<std::byte> destination) const {
  if (file_) {
    file_->read(offset_ + offset, destination);
  } else {
    std::copy_n(array_.data() + offset, destination.size(), destination.data());
  }
}

}  // namespace tercel
