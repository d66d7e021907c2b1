#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace tercel {

/// A path to a file in memory, which holds `contents` until the next call.
inline std::filesystem::path memory_file(std::string_view contents) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, contents.data(), contents.size(), 0) < 0)
    throw std::system_error(errno, std::generic_category());
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace tercel
