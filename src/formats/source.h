#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "tercel/tensor.h"

namespace tercel {

/// The bytes of a model while it is parsed, and the way from them to weights that outlive it.
///
/// Large weights stay in their files, unread until a plan packs them. The rest is copied, so a
/// small model owes nothing to its file once it is loaded.
class Source {
 public:
  explicit Source(std::span<const std::byte> bytes);
  explicit Source(const std::filesystem::path& path);

  std::string_view bytes() const { return bytes_; }

  /// What to call the model in a message.
  std::string name() const { return file_ ? file_->path().string() : "the buffer"; }

  /// A weight whose little-endian elements are `elements`, a part of `bytes()`.
  Tensor weight(DType dtype, const Shape& shape, std::string_view elements) const;

  /// A weight in another file, at `location` in the model's folder.
  Tensor external_weight(DType dtype, const Shape& shape, std::string_view location,
                         int64_t offset);

  /// Null for a model in memory.
  const std::filesystem::path* path() const { return file_ ? &file_->path() : nullptr; }

  /// The files that were given with this one, in their order, and then those opened beside it.
  std::span<const std::unique_ptr<Source>> companions() const { return companions_; }
  Source& add_companion(std::unique_ptr<Source> other);
  /// Opens the file at `location` in the model's folder.
  Source& open_beside(std::string_view location);

  /// Throws if the file or a companion was written to while it was parsed.
  void expect_unchanged() const;

 private:
  struct DataFile {
    std::weak_ptr<const File> file;  // weak, so that a thousand small files are not all held open
    int64_t bytes_copied = 0;
  };

  std::filesystem::path resolve(std::string_view location) const;

  std::shared_ptr<const File> file_;
  std::optional<Mapping> mapping_;
  std::string contents_;  // of a file too small to map
  std::string_view bytes_;
  std::map<std::string, std::filesystem::path, std::less<>> resolved_;
  std::map<std::filesystem::path, DataFile> data_files_;
  std::shared_ptr<const File> latest_data_file_;
  std::vector<std::unique_ptr<Source>> companions_;
};

/// For a model that stops before its format says it should.
[[noreturn]] void fail_as_truncated(const Source& source);

/// Throws `invalid_model` unless that many bytes are exactly the elements.
void expect_byte_count(DType dtype, const Shape& shape, int64_t bytes);

}  // namespace tercel
