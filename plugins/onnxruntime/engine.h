#pragma once

#include <string>
#include <vector>

#include "onnxruntime/providers.h"

namespace tercel::plugin::ort {

class Engine {
 public:
  explicit Engine(void* library);

  Signature read_signature(const TercelPluginModel& model) const;
  Owned<Session> prepare(const TercelPluginRequest& request) const;

  std::string description;
  std::vector<ProviderDevice> devices;
  Owned<MemoryInfo> host_memory;
  Allocator* allocator = nullptr;

 private:
  Owned<Session> open(const TercelPluginModel& model,
                      const std::function<void(SessionOptions*)>& configure) const;

  Owned<Env> env_;
};

/// Puts the extents into `shape`, and gives the type.
TercelPluginType read_type_and_shape(const TensorInfo* info, std::vector<int64_t>& shape);

}  // namespace tercel::plugin::ort
