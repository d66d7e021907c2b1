#include "cli/files/drawing.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/fail.h"
#include "graph/svg.h"

namespace tercel::cli {

void save_drawing(const std::filesystem::path& path, const std::string& dot) {
  const bool svg = path.extension() == ".svg";
  require(svg || path.extension() == ".dot", "a graph is saved as .dot or .svg, not as {}",
          path.string());
  const std::string text = svg ? to_svg(dot) : dot;
  if (!(std::ofstream(path) << text << std::flush)) {
    fail(ErrorCode::bad_input, "cannot write {}: {}", path.string(),
         std::generic_category().message(errno));
  }
}

}  // namespace tercel::cli
