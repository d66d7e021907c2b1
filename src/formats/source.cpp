#include "formats/source.h"

#include <algorithm>

#include "core/fail.h"
#include "core/unused_bits.h"
#include "graph/weight.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

// The parser has touched a page for the weight's header anyway.
constexpr int64_t most_bytes_in_small_weight = int64_t{4} << 10;

Tensor copied_weight(Array array) {
  clear_unused_bits(array);
  return constant(std::move(array));
}

Tensor weight_in(const std::shared_ptr<const File>& file, int64_t offset, DType dtype,
                 const Shape& shape) {
  // A file may hold any byte for true.
  const DType stored = dtype == DType::boolean ? DType::u8 : dtype;
  const auto weight = std::make_shared<Weight>(stored, shape, file, offset);
  if (weight->byte_size() <= most_bytes_in_small_weight) {
    Array array = Array::uninitialized(dtype, shape);
    weight->read(0, array.bytes());
    return copied_weight(std::move(array));
  }
  if (file->is_in_memory()) {
    const std::byte* elements = file->contents().data() + offset;
    if (reinterpret_cast<uintptr_t>(elements) % size_of(dtype) == 0)
      return cast(constant(Array::borrow(stored, shape, elements, file)), dtype);
  }
  return cast(constant(weight), dtype);
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

fs::path checked_location(std::string_view location) {
  fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_model, "the location {:?} is not a path inside the model's folder",
         location);
  }
  return relative;
}

void expect_byte_count(DType dtype, const Shape& shape, int64_t bytes) {
  if (const int64_t expected = element_count(shape) * size_of(dtype); bytes != expected) {
    fail(ErrorCode::invalid_model, "{}{} takes {} bytes, but it has {}", dtype, shape, expected,
         bytes);
  }
}

void fail_as_truncated(const Source& source) {
  fail(ErrorCode::invalid_model, "it ends too early, after {} bytes; is it a truncated download?",
       source.bytes().size());
}

Source::Source(std::shared_ptr<const File> file, FilesByLocation referred)
    : file_(std::move(file)),
      mapping_(*file_),
      bytes_(reinterpret_cast<const char*>(mapping_.bytes().data()), mapping_.bytes().size()),
      referred_(std::move(referred)) {}

void Source::expect_unchanged() const {
  file_->expect_unchanged();
  for (const auto& companion : companions_) companion->expect_unchanged();
  for (const auto& other : beside_) other->expect_unchanged();
}

Source& Source::add_companion(std::unique_ptr<Source> other) {
  return *companions_.emplace_back(std::move(other));
}

Source& Source::add_companion(std::string_view location) {
  return add_companion(std::make_unique<Source>(std::make_shared<File>(resolve(location))));
}

bool Source::has_beside(std::string_view location) const {
  std::error_code unreadable;
  return referred_.contains(location) ||
         (path() != nullptr && fs::exists(path()->parent_path() / location, unreadable));
}

Source& Source::open_beside(std::string_view location) {
  return *beside_.emplace_back(std::make_unique<Source>(refer_to(location)));
}

Tensor Source::weight(DType dtype, const Shape& shape, std::string_view elements) const {
  expect_byte_count(dtype, shape, std::ssize(elements));
  const bool is_in_file = std::less_equal()(bytes_.data(), elements.data()) &&
                          std::less()(elements.data(), bytes_.data() + bytes_.size());
  if (is_in_file && std::ssize(elements) > most_bytes_in_small_weight)
    return weight_in(file_, elements.data() - bytes_.data(), dtype, shape);
  return copied_weight(Array::copy_of(dtype, shape, std::as_bytes(std::span(elements))));
}

Tensor Source::external_weight(DType dtype, const Shape& shape, std::string_view location,
                               int64_t offset) {
  return weight_in(refer_to(location), offset, dtype, shape);
}

const std::shared_ptr<const File>& Source::refer_to(std::string_view location) {
  if (const auto known = referred_.find(location); known != referred_.end()) return known->second;
  const fs::path target = resolve(location);
  std::shared_ptr<const File>& file = opened_[target];
  if (!file) file = std::make_shared<File>(target);
  return referred_.emplace(location, file).first->second;
}

fs::path Source::resolve(std::string_view location) const {
  if (path() == nullptr) {
    fail(ErrorCode::unsupported,
         "its elements are in the file {:?}, and a model that is loaded from memory has no folder "
         "to find it in; load the model from its path",
         location);
  }
  const fs::path relative = checked_location(location);
  const auto real = [](const fs::path& path) {
    std::error_code error;
    fs::path resolved = fs::canonical(path, error);
    if (error) fail(ErrorCode::invalid_model, "cannot read {}: {}", path.string(), error.message());
    return resolved;
  };
  const fs::path& model = file_->path();
  const fs::path folder = model.has_parent_path() ? model.parent_path() : ".";
  const fs::path target = real(folder / relative);
  // In the Hugging Face cache, the model and its data are both links into one other folder.
  if (!is_inside(target, real(folder)) && !is_inside(target, real(model).parent_path())) {
    fail(ErrorCode::invalid_model, "its location {:?} is a link that leaves the model's folder",
         location);
  }
  return target;
}

}  // namespace tercel
