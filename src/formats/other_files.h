#pragma once

#include <string>
#include <string_view>

namespace tercel {

inline constexpr std::string_view lfs_pointer_start = "version https://git-lfs";

/// What bytes that no importer recognizes seem to be, such as "a zip archive".
std::string describe_file(std::string_view bytes);

}  // namespace tercel
