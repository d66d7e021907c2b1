#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tercel_plugin.h"

namespace tercel::plugin {

/// A `TercelPluginPort` that owns its parts.
struct Port {
  std::string name;
  TercelPluginType type = TERCEL_PLUGIN_NO_TYPE;
  std::optional<std::vector<int64_t>> shape;
  std::vector<std::string> axis_names;

  bool is_fixed() const {
    return type != TERCEL_PLUGIN_NO_TYPE && shape &&
           std::ranges::all_of(*shape, [](int64_t extent) { return extent >= 0; });
  }
};

struct Signature {
  static Signature copy_of(const TercelPluginSignature& signature);
  void declare(const TercelPluginModel* model, TercelPluginDeclare callback) const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

inline std::span<const int64_t> shape_of(const TercelPluginTensor& tensor) {
  return {tensor.shape, static_cast<size_t>(tensor.rank)};
}

/// It refers to `shape`.
TercelPluginTensor tensor_at(void* data, TercelPluginType type, std::span<const int64_t> shape);

/// Asks Tercel for the memory of an output.
TercelPluginTensor room_for(const TercelPluginRun& run, size_t index, TercelPluginType type,
                            std::span<const int64_t> shape);

}  // namespace tercel::plugin
