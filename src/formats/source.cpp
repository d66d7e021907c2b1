#include "formats/source.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/weight.h"
#include "tercel/functions.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;

// Reading this much takes about a millisecond.
constexpr int64_t most_bytes_in_small_file = int64_t{1} << 20;
// The parser has touched a page for the weight's header anyway.
constexpr int64_t most_bytes_in_small_weight = int64_t{4} << 10;

bool is_small(const File& file) { return file.size() <= most_bytes_in_small_file; }

// A file may hold any byte for true, and a C++ bool must be 0 or 1.
Tensor copied_weight(Array array) {
  if (array.dtype() == DType::boolean) {
    for (std::byte& flag : array.bytes()) flag = std::min(flag, std::byte{1});
  }
  return constant(std::move(array));
}

Tensor weight_in_file(DType dtype, const Shape& shape, std::shared_ptr<const File> file,
                      int64_t offset) {
  const DType stored = dtype == DType::boolean ? DType::u8 : dtype;
  return cast(constant(std::make_shared<Weight>(stored, shape, std::move(file), offset)), dtype);
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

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

Source::Source(std::span<const std::byte> bytes)
    : bytes_(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {}

Source::Source(const fs::path& path) : file_(std::make_shared<File>(path)) {
  if (is_small(*file_)) {
    contents_.resize(file_->size());
    file_->read(0, std::as_writable_bytes(std::span(contents_)));
    bytes_ = contents_;
  } else {
    const std::span<const std::byte> mapped = mapping_.emplace(*file_).bytes();
    bytes_ = {reinterpret_cast<const char*>(mapped.data()), mapped.size()};
  }
}

void Source::expect_unchanged() const {
  if (file_) file_->expect_unchanged();
  for (const auto& companion : companions_) companion->expect_unchanged();
}

Source& Source::add_companion(std::unique_ptr<Source> other) {
  return *companions_.emplace_back(std::move(other));
}

Source& Source::open_beside(std::string_view location) {
  return add_companion(std::make_unique<Source>(resolve(location)));
}

Tensor Source::weight(DType dtype, const Shape& shape, std::string_view elements) const {
  expect_byte_count(dtype, shape, std::ssize(elements));
  if (mapping_ && std::ssize(elements) > most_bytes_in_small_weight) {
    return weight_in_file(dtype, shape, file_, elements.data() - bytes_.data());
  }
  return copied_weight(Array::copy_of(dtype, shape, std::as_bytes(std::span(elements))));
}

Tensor Source::external_weight(DType dtype, const Shape& shape, std::string_view location,
                               int64_t offset) {
  auto resolved = resolved_.find(location);
  if (resolved == resolved_.end()) resolved = resolved_.emplace(location, resolve(location)).first;
  DataFile& data = data_files_[resolved->second];
  latest_data_file_ = data.file.lock();
  if (!latest_data_file_) data.file = latest_data_file_ = std::make_shared<File>(resolved->second);
  const File& file = *latest_data_file_;

  // Weights may overlap, so without this budget a small file could be copied without end.
  const int64_t bytes = element_count(shape) * size_of(dtype);
  const bool within_budget = is_small(file) && data.bytes_copied + bytes <= file.size();
  if (bytes > most_bytes_in_small_weight && !within_budget) {
    return weight_in_file(dtype, shape, latest_data_file_, offset);
  }
  data.bytes_copied += bytes;
  return copied_weight(Weight(dtype, shape, latest_data_file_, offset).load());
}

fs::path Source::resolve(std::string_view location) const {
  if (!file_) {
    fail(ErrorCode::unsupported,
         "its elements are in the file {:?}, and a model that is loaded from memory has no folder "
         "to find it in; load the model from its path",
         location);
  }
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      location.find('\0') != std::string_view::npos) {
    fail(ErrorCode::invalid_model, "its location {:?} is not a path inside the model's folder",
         location);
  }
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
