#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace tercel {

/// A new file that takes the place of `path` in one step, on `commit`, or else leaves no trace.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  void expect(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
};

}  // namespace tercel
