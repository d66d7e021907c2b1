#pragma once

#include <string>
#include <string_view>

namespace tercel {

/// What bytes that no importer recognizes seem to be, such as "a zip archive".
std::string describe_file(std::string_view bytes);

}  // namespace tercel
