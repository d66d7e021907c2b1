#include "cli/files/labels.h"

#include <algorithm>

#include "cli/files/contents.h"
#include "cli/files/unicode.h"
#include "core/fail.h"

namespace tercel::cli {
namespace {

constexpr int64_t largest_file = 100'000'000;  // a few million labels
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  const std::string contents = read_contents(path, largest_file);
  std::string_view rest = contents;
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  rest = rest.substr(0, rest.find_last_not_of(" \t\r\n") + 1);

  std::vector<std::string> labels;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    // UTF-16 that holds only ASCII passes for UTF-8, but for its zero bytes.
    require(to_utf32(line) && line.find('\0') == std::string_view::npos,
            "line {} of {} is not UTF-8 text; save the file as UTF-8", labels.size() + 1,
            path.string());
    labels.emplace_back(trimmed(line));
    rest.remove_prefix(line.size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
  require(!labels.empty(), "{} holds no labels", path.string());
  return labels;
}

}  // namespace tercel::cli
