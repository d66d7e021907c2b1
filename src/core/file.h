#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace tercel {

/// A model file, held open so that its weights can be read when a plan first needs them.
///
/// Deleting or renaming over the file does no harm. If it is rewritten in place, reads throw.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return size_; }

  /// Fills `destination` from `offset`. Thread-safe.
  void read(int64_t offset, std::span<std::byte> destination) const;

  /// Throws if the file was written to after it was opened.
  void expect_unchanged() const;

 private:
  friend class Mapping;

  std::filesystem::path path_;
  int descriptor_;
  int64_t size_ = 0;
  int64_t modified_ns_ = 0;
};

/// A file's bytes, for a parser to skim. Keep one only while parsing: a mapping follows later
/// writes to the file, and faults if the file shrinks.
class Mapping {
 public:
  explicit Mapping(const File& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace tercel
