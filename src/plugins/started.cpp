#include "plugins/started.h"

#include <dlfcn.h>

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "plugins/lent_model.h"
#include "plugins/prepared.h"

namespace tercel::plugins {
namespace {

std::string text_from(const char* text) { return printable(text != nullptr ? text : ""); }

/// The runtime has a meaning for some names, and options join the others to a key with a dot.
bool is_fit_name(std::string_view name) {
  return !name.empty() && name != "native" && name != "reference" && name != "fastest" &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
}

void declare(const TercelPluginModel* model, const TercelPluginSignature* signature) {
  LentModel& lent = LentModel::behind(model);
  lent.outcome.attempt([&] {
    lent.signature = {infos_from(signature->inputs, signature->input_count),
                      infos_from(signature->outputs, signature->output_count)};
    for (const ValueInfo& input : lent.signature.inputs) {
      if (!input.declares_dtype) fail(ErrorCode::unsupported, "input {:?} has no type", input.name);
    }
  });
}

class Started final : public Plugin {
 public:
  Started(const TercelPlugin& plugin, const TercelPluginEngine& engine)
      : plugin_(plugin), description_(text_from(engine.description)) {
    if (engine.devices == nullptr || engine.device_count == 0)
      fail(ErrorCode::no_device, "it has no device");
    for (const TercelPluginDevice& device : std::span(engine.devices, engine.device_count)) {
      devices_.push_back(
          {text_from(device.name), text_from(device.kind), text_from(device.description)});
      if (devices_.back().name.empty() || devices_.back().kind.empty())
        fail(ErrorCode::no_device, "its device {} lacks a name or a kind", devices_.size() - 1);
    }
  }

  const std::string& description() const override { return description_; }
  std::span<const Device> devices() const override { return devices_; }

  Signature read_signature(const ModelOrigin& origin) const override {
    try {
      if (plugin_.read_signature == nullptr)
        fail(ErrorCode::unsupported, "it runs only models that Tercel can import");
      LentModel model(origin);
      model.check(plugin_.read_signature(model.get(), declare, model.outcome.error()));
      if (model.signature.outputs.empty()) fail(ErrorCode::invalid_model, "it found no outputs");
      return std::move(model.signature);
    } catch (const Error&) {
      blame(plugin_, "read the model");
    }
  }

  std::unique_ptr<const Prepared> prepare(const Request& request) const override {
    try {
      const auto device = std::ranges::find(devices_, request.device, &Device::name);
      if (device == devices_.end())
        fail(ErrorCode::no_device, "it has no device {:?}", request.device);
      return prepare_on(plugin_, device - devices_.begin(), request);
    } catch (const Error&) {
      blame(plugin_, "prepare the model");
    }
  }

 private:
  const TercelPlugin& plugin_;
  std::string description_;
  std::vector<Device> devices_;
};

}  // namespace

const TercelPlugin& open_plugin(const std::filesystem::path& file) {
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorCode::no_device, "cannot load the plug-in {}: {}", file.string(), reason);
  };
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) refuse(dlerror());
  auto* entry = reinterpret_cast<decltype(&tercel_plugin)>(dlsym(handle, "tercel_plugin"));
  if (entry == nullptr) refuse("it exports no function tercel_plugin");
  const TercelPlugin* plugin = entry();
  if (plugin == nullptr) refuse("its tercel_plugin gives null");
  if (plugin->version != TERCEL_PLUGIN_VERSION) {
    const bool is_new = plugin->version > TERCEL_PLUGIN_VERSION;
    refuse(fmt::format("it is too {}: it is for version {} of the interface, and this is {}; {}",
                       is_new ? "new" : "old", plugin->version, TERCEL_PLUGIN_VERSION,
                       is_new ? "update Tercel" : "build it against this tercel_plugin.h"));
  }
  if (plugin->size < sizeof(TercelPlugin)) {
    refuse(fmt::format("it is too old: its TercelPlugin has {} bytes, not {}", plugin->size,
                       sizeof(TercelPlugin)));
  }
  if (const std::string name = text_from(plugin->name); !is_fit_name(name))
    refuse(fmt::format("a plug-in cannot be called {:?}", name));
  if (!plugin->start || !plugin->prepare || !plugin->run || !plugin->release)
    refuse("it lacks one of start, prepare, run and release");
  return *plugin;
}

std::unique_ptr<const Plugin> start_plugin(const TercelPlugin& plugin, void* library) {
  TercelPluginEngine engine{};
  Outcome outcome;
  outcome.check(plugin.start(library, &engine, outcome.error()));
  return std::make_unique<Started>(plugin, engine);
}

}  // namespace tercel::plugins
