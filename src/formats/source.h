#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/file.h"
#include "tercel/tensor.h"

namespace tercel {

/// Files by their locations in a model's folder.
using FilesByLocation = std::map<std::string, std::shared_ptr<const File>, std::less<>>;

/// The bytes of a model while it is parsed, and the way from them to weights that outlive it.
///
/// Large weights stay in their files, unread until a plan packs them.
class Source {
 public:
  /// A model that is on no disk can refer only to the files in `referred`.
  explicit Source(std::shared_ptr<const File> file, FilesByLocation referred = {});

  const std::shared_ptr<const File>& file() const { return file_; }
  std::string_view bytes() const { return bytes_; }

  /// What to call the model in a message.
  std::string name() const { return file_->name(); }
  /// Null for a model that is on no disk.
  const std::filesystem::path* path() const {
    return file_->path().empty() ? nullptr : &file_->path();
  }

  /// A weight whose little-endian elements are `elements`. They are copied unless they are a part
  /// of `bytes()`.
  Tensor weight(DType dtype, const Shape& shape, std::string_view elements) const;

  /// A weight in another file, at `location` in the model's folder.
  Tensor external_weight(DType dtype, const Shape& shape, std::string_view location,
                         int64_t offset);

  /// The files that were given with this one, in their order.
  std::span<const std::unique_ptr<Source>> companions() const { return companions_; }
  Source& add_companion(std::unique_ptr<Source> other);
  /// Adds the file at `location` in the model's folder, as if it had been given.
  Source& add_companion(std::string_view location);

  /// Whether there is a file at `location` in the model's folder.
  bool has_beside(std::string_view location) const;
  Source& open_beside(std::string_view location);
  /// Those that `open_beside` and `external_weight` have read.
  const FilesByLocation& referred_files() const { return referred_; }

  /// Throws if one of the files was written to while it was parsed.
  void expect_unchanged() const;

 private:
  const std::shared_ptr<const File>& refer_to(std::string_view location);
  std::filesystem::path resolve(std::string_view location) const;

  std::shared_ptr<const File> file_;
  Mapping mapping_;
  std::string_view bytes_;
  FilesByLocation referred_;
  /// So that a file which goes by many locations is opened once.
  std::map<std::filesystem::path, std::shared_ptr<const File>> opened_;
  std::vector<std::unique_ptr<Source>> companions_;
  std::vector<std::unique_ptr<Source>> beside_;
};

/// `location` in its normal form. Throws unless it names something inside the model's folder, links
/// aside.
std::filesystem::path checked_location(std::string_view location);

/// For a model that stops before its format says it should.
[[noreturn]] void fail_as_truncated(const Source& source);

/// Throws `invalid_model` unless that many bytes are exactly the elements.
void expect_byte_count(DType dtype, const Shape& shape, int64_t bytes);

}  // namespace tercel
