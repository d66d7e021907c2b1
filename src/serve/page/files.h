#pragma once

#include <span>
#include <string_view>

namespace tercel::serve::page {

struct File {
  std::string_view name;
  std::string_view contents;
};

/// Those of files/, which embed.cmake compiles into the program.
std::span<const File> files();

}  // namespace tercel::serve::page
