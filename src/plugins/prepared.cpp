#include "plugins/prepared.h"

#include <pthread.h>

#include "core/fail.h"
#include "plugins/lent_model.h"
#include "plugins/run.h"
#include "program/declarations.h"

namespace tercel::plugins {
namespace {

/// How many forks lie behind this process. Unlike `getpid`, it takes no system call.
int fork_depth() {
  static int depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

/// Exporters often open an input's axis and leave the outputs' as they traced them. Engines pass
/// over that, so an output's extents bind only where those of all inputs are fixed.
std::vector<ValueInfo> expected_outputs(const Request& request) {
  std::vector<ValueInfo> outputs(request.outputs.begin(), request.outputs.end());
  if (have_fixed_shapes(request.inputs)) return outputs;
  for (ValueInfo& output : outputs) {
    for (size_t axis = 0; output.shape && axis < output.shape->size(); ++axis)
      (*output.shape)[axis].extent.reset();
  }
  return outputs;
}

class PluginSession final : public Prepared {
 public:
  PluginSession(const TercelPlugin& plugin, const Request& request)
      : plugin_(plugin), input_count_(request.inputs.size()), outputs_(expected_outputs(request)) {}

  // The engine's threads are not in a forked child, and it would wait for them.
  ~PluginSession() override {
    if (is_open_ && fork_depth() == fork_depth_) plugin_.release(session_);
  }

  void open(size_t device, const Request& request) {
    const Ports inputs(request.inputs);
    const Ports outputs(outputs_);
    const TercelPluginSignature signature{inputs.data(), inputs.size(), outputs.data(),
                                          outputs.size()};
    std::vector<TercelPluginOption> options;
    options.reserve(request.options.size());
    for (const auto& [key, value] : request.options)
      options.push_back({key.c_str(), value.c_str()});

    LentModel model(request.origin);
    const TercelPluginRequest lent{.size = sizeof(lent),
                                   .model = model.get(),
                                   .signature = &signature,
                                   .device = device,
                                   .threads = request.threads,
                                   .precision = request.precision.c_str(),
                                   .options = options.data(),
                                   .option_count = options.size()};
    const TercelPluginStatus status = plugin_.prepare(&lent, &session_, model.outcome.error());
    is_open_ = status == TERCEL_PLUGIN_OK;
    model.check(status);
  }

  void run(std::span<const Array> inputs, std::span<Array> outputs,
           std::span<const Array> spares) const override {
    try {
      if (fork_depth() != fork_depth_)
        fail(ErrorCode::unsupported, "it was prepared before this process was forked");
      Run(input_count_, outputs_, inputs, outputs, spares).on(plugin_, session_);
    } catch (const Error&) {
      blame(plugin_, "run the model");
    }
  }

 private:
  const TercelPlugin& plugin_;
  size_t input_count_;
  std::vector<ValueInfo> outputs_;
  int fork_depth_ = fork_depth();
  bool is_open_ = false;
  void* session_ = nullptr;
};

}  // namespace

std::unique_ptr<const Prepared> prepare_on(const TercelPlugin& plugin, size_t device,
                                           const Request& request) {
  auto session = std::make_unique<PluginSession>(plugin, request);
  session->open(device, request);
  return session;
}

}  // namespace tercel::plugins
