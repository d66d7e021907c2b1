#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "tercel/array.h"

namespace tercel {

/// A model file, kept so that its weights can be read when a plan first needs them. A small one is
/// read into memory at once, and a large one is held open.
///
/// Deleting or renaming over the file does no harm. If a large one is rewritten in place, reads
/// throw.
class File {
 public:
  explicit File(std::filesystem::path path);
  /// One that is on no disk. It shares the bytes.
  explicit File(Array bytes);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  /// Empty if it is on no disk.
  const std::filesystem::path& path() const { return path_; }
  /// What to call it in a message.
  std::string name() const { return path_.empty() ? "the buffer" : path_.string(); }
  int64_t size() const { return size_; }

  /// Fills `destination` from `offset`. Thread-safe.
  void read(int64_t offset, std::span<std::byte> destination) const;
  bool is_in_memory() const { return contents_.has_value(); }
  /// All of it, shared if it is in memory.
  Array contents() const;

  /// Throws if the file was written to while it was held open.
  void expect_unchanged() const;
  /// A path that leads to these very bytes now, whatever the working folder is, or an empty one.
  std::filesystem::path current_path() const;

 private:
  friend class Mapping;

  /// What tells a file from any other, and from itself after a write.
  struct Stamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    int64_t size = 0;
    int64_t modified_ns = 0;

    bool operator==(const Stamp&) const = default;
  };

  std::filesystem::path path_;
  std::filesystem::path absolute_path_;
  int descriptor_ = -1;
  Array contents_;
  int64_t size_ = 0;
  Stamp stamp_;
};

/// A file's bytes, for a parser to skim. Keep one only while parsing: it makes writers wait, since
/// a mapping faults if its file shrinks. Another user's file, or a remote one, may not allow that.
class Mapping {
 public:
  /// The file must outlive it.
  explicit Mapping(const File& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<std::byte> bytes_;
  bool is_mapped_ = false;
};

}  // namespace tercel
