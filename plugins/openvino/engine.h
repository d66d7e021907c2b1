#pragma once

#include <unistd.h>

#include <string>
#include <vector>

#include "openvino/api.h"
#include "support/table.h"

namespace tercel::plugin::ov {

struct EngineDevice : Device {
  std::string own_name;      ///< Such as "GPU.1".
  std::string capabilities;  ///< Such as "FP32 BF16".
};

/// With one stream of one thread, the CPU's `infer` drops any exception, and succeeds with stale
/// outputs. The failed task also stays in a queue, and later crashes. Asynchronous runs are sound.
bool loses_errors(CompiledModel* model);

class Engine {
 public:
  explicit Engine(void* library);

  Owned<Model> read(const TercelPluginModel& model) const;
  Signature read_signature(const TercelPluginModel& model) const;
  Owned<CompiledModel> compile(Model* model, const TercelPluginRequest& request) const;

  std::string description;
  std::vector<EngineDevice> devices;

 private:
  EngineDevice device_named(const std::string& own_name) const;

  Owned<Core> core_;
  pid_t process_ = getpid();
};

}  // namespace tercel::plugin::ov
