#include "cli/text.h"

#include <array>

#include <fmt/format.h>

#include "core/fail.h"

namespace tercel::cli {
namespace {

/// Three significant digits, with the first of `prefixes` that needs no fourth. Each prefix is a
/// thousand times the last.
std::string with_prefix(double amount, std::span<const std::string_view> prefixes,
                        std::string_view unit) {
  for (; amount >= 999.5 && prefixes.size() > 1; prefixes = prefixes.subspan(1)) amount /= 1000;
  const int decimals = int{amount < 99.95} + int{amount < 9.995};
  return fmt::format("{:.{}f} {}{}", amount, decimals, prefixes.front(), unit);
}

}  // namespace

std::string listed(std::span<const std::string> items) {
  return fmt::format("{}", fmt::join(items, ", "));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string type_text(const Value& value) {
  if (const auto* array = std::get_if<Array>(&value)) {
    return fmt::format("{} {}", array->dtype(), array->shape());
  }
  if (const auto* sequence = std::get_if<std::vector<Array>>(&value)) {
    return "a sequence of " + counted(std::ssize(*sequence), "tensor");
  }
  const auto* map = std::get_if<Map>(&value);
  if (map == nullptr) return "absent";
  const std::string maps =
      map->values.rank() == 1 ? "map" : "sequence of " + counted(map->values.shape()[0], "map");
  return fmt::format("a {} from {} to {}, with {}", maps, map->keys.dtype(), map->values.dtype(),
                     counted(map->keys.size(), "key"));
}

std::string quantity_text(int64_t amount, std::string_view unit) {
  constexpr auto prefixes = std::to_array<std::string_view>({"", "k", "M", "G", "T"});
  if (amount < 1000) return fmt::format("{} {}", amount, unit);
  return with_prefix(static_cast<double>(amount), prefixes, unit);
}

std::string time_text(double seconds) {
  constexpr auto prefixes = std::to_array<std::string_view>({"n", "u", "m", ""});
  return with_prefix(seconds * 1e9, prefixes, "s");
}

std::string percent_text(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

}  // namespace tercel::cli
