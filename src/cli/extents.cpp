#include "cli/extents.h"

#include <charconv>

#include "core/fail.h"

namespace tercel::cli {

Shape parse_extents(std::string_view flag, std::string_view text) {
  Shape shape;
  if (text.empty()) return shape;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of("x,", start), text.size());
    int64_t extent = 0;
    const auto [stop, error] = std::from_chars(text.data() + start, text.data() + end, extent);
    require(error == std::errc() && stop == text.data() + end && extent >= 0,
            "{} takes whole numbers joined by x, such as 224x224, but got \"{}\"", flag, text);
    shape.push_back(extent);
    start = end + 1;
  }
  return shape;
}

}  // namespace tercel::cli
