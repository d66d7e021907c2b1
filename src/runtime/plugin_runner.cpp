#include "runtime/plugin_runner.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/places.h"
#include "core/allowance.h"
#include "core/fail.h"
#include "program/declarations.h"
#include "runtime/arguments.h"
#include "runtime/backend_table.h"

namespace tercel {
namespace {

/// What a runner shares with its clones.
struct Delegation {
  Model model;
  Placement placement;
  std::unique_ptr<const plugins::Prepared> prepared;
};

class PluginRunner final : public Runner {
 public:
  explicit PluginRunner(std::shared_ptr<const Delegation> delegation)
      : delegation_(std::move(delegation)), program_(delegation_->model.state()->program) {}

  const Placement& placement() const override { return delegation_->placement; }
  std::unique_ptr<Runner> clone() override { return std::make_unique<PluginRunner>(delegation_); }

  void run(std::span<const Array> inputs, std::span<Array> outputs,
           std::span<const Array> spares) override {
    check_inputs(program_, inputs);
    require(std::ranges::none_of(inputs, is_on_gpu) && std::ranges::none_of(outputs, is_on_gpu),
            "the {} backend takes only arrays in host memory", placement().backend);
    delegation_->prepared->run(inputs, outputs, spares);
  }

  std::vector<Value> run_values(std::span<const Value> inputs) override {
    return run_tensors(inputs, program_.outputs.size(), "a plug-in");
  }

  void inspect(std::span<const Array> /*inputs*/, const Look& /*look*/) override {
    fail(ErrorCode::unsupported, "the {} backend runs the model whole, and shows no kernels",
         placement().backend);
  }

 private:
  const std::shared_ptr<const Delegation> delegation_;
  const Program& program_;
};

/// Empty if a plug-in can stand in for Tercel.
std::string_view obstacle(const Model& loaded, const SessionOptions& options) {
  const Model::State& model = *loaded.state();
  if (model.origin.parts.empty()) return "a model that was made by hand";
  if (!model.replaced_weights.empty()) return "a model whose weights were replaced";
  if (!model.origin.options.operators.empty()) return "operators of your own";
  if (!options.state.empty() || !model.program.state.empty()) return "a model with state";
  if (!has_only_tensors(loaded))
    return "a model that takes or gives sequences, maps or optional values";
  return {};
}

std::map<std::string, std::string> options_for(const std::string& backend,
                                               const SessionOptions& options) {
  const std::string prefix = backend + ".";
  std::map<std::string, std::string> own;
  for (const auto& [key, value] : options.backend_options) {
    if (key.starts_with(prefix)) own.emplace(key.substr(prefix.size()), value);
  }
  return own;
}

}  // namespace

const plugins::Device& find_plugin_device(const std::string& backend, std::string_view device) {
  const std::span<const plugins::Device> devices = plugins::start(backend).devices();
  const auto first = [&](std::string_view wanted) {
    const auto named = std::ranges::find(devices, wanted, &plugins::Device::name);
    if (named != devices.end()) return named;
    return std::ranges::find_if(devices, [&](const plugins::Device& each) {
      return driver_of(each.name) == wanted || each.kind == wanted;
    });
  };
  auto found = first(device == "auto" ? "gpu" : device);
  if (found == devices.end() && device == "auto") found = first("cpu");
  if (found != devices.end()) return *found;

  std::vector<std::string_view> names;
  names.reserve(devices.size());
  for (const plugins::Device& each : devices) names.emplace_back(each.name);
  fail(ErrorCode::no_device, "{} has no device {:?}, but only {}", backend, device,
       fmt::join(names, ", "));
}

std::unique_ptr<Runner> make_plugin_runner(const Model& model, const std::string& backend,
                                           const std::string& device,
                                           const SessionOptions& options) {
  if (const std::string_view what = obstacle(model, options); !what.empty())
    fail(ErrorCode::unsupported, "{} is a plug-in, and cannot run {}", backend, what);

  std::vector<ValueInfo> inputs = model.inputs();
  std::ranges::copy(model.optional_inputs(), std::back_inserter(inputs));
  const int threads = options.threads ? *options.threads : usable_cpu_count();
  auto prepared = plugins::start(backend).prepare({.origin = model.state()->origin,
                                                   .inputs = inputs,
                                                   .outputs = model.outputs(),
                                                   .device = device,
                                                   .threads = threads,
                                                   .precision = options.precision,
                                                   .options = options_for(backend, options)});
  return std::make_unique<PluginRunner>(std::make_shared<const Delegation>(
      Delegation{model, {backend, device, threads}, std::move(prepared)}));
}

}  // namespace tercel
