#include "cli/parts.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.h"

namespace tercel::cli {

NamedArrays parts_of(const NamedValues& values) {
  std::set<std::string> names;
  for (const auto& [name, value] : values) names.insert(name);
  NamedArrays parts;
  for (const auto& [name, value] : values) {
    const auto add = [&, &name = name](const auto& part, const Array& array) {
      parts.emplace_back(fmt::format("{}/{}", name, part), array);
      require(!names.contains(parts.back().first),
              R"(cannot save "{}" in parts, since another output is named "{}")", name,
              parts.back().first);
    };
    if (const auto* array = std::get_if<Array>(&value)) {
      parts.emplace_back(name, *array);
    } else if (const auto* sequence = std::get_if<std::vector<Array>>(&value)) {
      for (size_t i = 0; i < sequence->size(); ++i) add(i, (*sequence)[i]);
    } else if (const auto* map = std::get_if<Map>(&value)) {
      add("keys", map->keys);
      add("values", map->values);
    }
  }
  return parts;
}

NamedArrays take_parts(NamedArrays& arrays, const std::string& name) {
  const std::string prefix = name + "/";
  NamedArrays parts;
  std::erase_if(arrays, [&](const auto& entry) {
    const bool is_part = entry.first.starts_with(prefix);
    if (is_part) parts.emplace_back(entry.first.substr(prefix.size()), entry.second);
    return is_part;
  });
  return parts;
}

Value assemble(const ValueInfo& input, const NamedArrays& parts, const std::string& path) {
  if (input.kind == ValueKind::sequence) {
    std::vector<Array> sequence;
    sequence.reserve(parts.size());
    for (const auto& [name, array] : parts) sequence.push_back(array);
    return sequence;
  }
  const std::map<std::string, Array> named(parts.begin(), parts.end());
  require(named.size() == 2 && named.contains("keys") && named.contains("values"),
          R"(input "{}" is a map, so {} must be a .npz file with the arrays "keys" and "values")",
          input.name, path);
  Map map{named.at("keys"), named.at("values")};
  const int rank = input.kind == ValueKind::map ? 1 : 2;
  require(map.keys.rank() == 1 && map.values.rank() == rank &&
              map.values.shape().back() == map.keys.size(),
          "in {}, keys of shape {} do not go with values of shape {}", path, map.keys.shape(),
          map.values.shape());
  return map;
}

}  // namespace tercel::cli
