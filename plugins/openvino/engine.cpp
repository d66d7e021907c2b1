#include "openvino/engine.h"

#include <array>
#include <filesystem>
#include <map>

#include "openvino/ports.h"

namespace tercel::plugin::ov {
namespace {

using Properties = std::map<std::string, std::string>;

/// Left to itself, OpenVINO takes the narrowest type that the device has.
Properties properties_for(const EngineDevice& device, const TercelPluginRequest& request) {
  const std::string_view precision = request.precision;
  const auto has = [&](std::string_view x) {
    return device.capabilities.find(x) != std::string::npos;
  };
  Properties properties{{"PERFORMANCE_HINT", "LATENCY"}};
  if (precision == "bf16" && has("BF16")) {
    properties["INFERENCE_PRECISION_HINT"] = "bf16";
  } else if (precision == "fp16" && has("FP16")) {
    properties["INFERENCE_PRECISION_HINT"] = "f16";
  } else if (has("FP32")) {
    properties["INFERENCE_PRECISION_HINT"] = "f32";
    // This keeps it from quantizing activations and caches on its own.
    properties["EXECUTION_MODE_HINT"] = "ACCURACY";
  } else {
    expect_narrow_precision(request, device);
  }
  if (device.kind == "cpu") {
    properties["INFERENCE_NUM_THREADS"] = std::to_string(request.threads);
    // With no stream of its own, it runs on the caller's thread. See `loses_errors`.
    if (request.threads == 1) properties["NUM_STREAMS"] = "0";
    // Otherwise all sessions are tied to the same first cores.
    properties["ENABLE_CPU_PINNING"] = "NO";
  }
  for (const auto& [key, value] : std::span(request.options, request.option_count)) {
    // The C interface would take its value for a table of functions.
    if (std::string_view(key) == "CACHE_ENCRYPTION_CALLBACKS")
      fail(TERCEL_PLUGIN_BAD_INPUT, "{} cannot be given as text", key);
    properties[key] = value;
  }
  return properties;
}

void expect_usual_signature(const TercelPluginModel& model) {
  if (*model.signature != '\0')
    fail(TERCEL_PLUGIN_UNSUPPORTED, "it cannot be asked for the signature \"{}\"", model.signature);
}

Owned<Tensor> copy_of(TercelPluginBytes bytes) {
  const auto size = static_cast<int64_t>(bytes.size);
  Owned<Tensor> tensor;
  void* data = nullptr;
  tensor_create(element_type(TERCEL_PLUGIN_U8), Shape{1, &size}, tensor.out());
  tensor_data(tensor, &data);
  std::copy_n(bytes.data, bytes.size, static_cast<char*>(data));
  return tensor;
}

}  // namespace

bool loses_errors(CompiledModel* model) {
  return std::ranges::all_of(std::array{"NUM_STREAMS", "INFERENCE_NUM_THREADS"}, [&](auto key) {
    char* value = nullptr;
    compiled_model_get_property.unchecked(model, key, &value);
    return take_text(value) == "1";
  });
}

Engine::Engine(void* library) {
  load(library);
  Version version{};
  get_openvino_version(&version);
  const std::string_view number = version.build_number;
  description = fmt::format("OpenVINO {}", number.substr(0, number.find('-')));
  version_free.unchecked(&version);

  core_create(core_.out());
  // A mapping would follow later writes to a model's files.
  core_set_property(core_, nullptr, "ENABLE_MMAP", "NO");
  Devices found{};
  core_get_available_devices(core_, &found);
  const std::vector<std::string> names(found.names, found.names + found.size);
  available_devices_free.unchecked(&found);
  for (const std::string& name : names) devices.push_back(device_named(name));
}

/// "CPU" becomes "cpu", "NPU" "npu:0" and "GPU.1" "gpu:1".
EngineDevice Engine::device_named(const std::string& own_name) const {
  const auto property = [&](const char* key) {
    char* value = nullptr;
    core_get_property.unchecked(core_, own_name.c_str(), key, &value);
    return take_text(value);
  };
  std::string kind = own_name.substr(0, own_name.find('.'));
  for (char& letter : kind) letter = static_cast<char>(std::tolower(letter));
  const auto number = std::ranges::count(devices, kind, &Device::kind);
  std::string hardware = property("FULL_DEVICE_NAME");
  hardware.erase(hardware.find_last_not_of(' ') + 1);
  return {{kind == "cpu" ? kind : fmt::format("{}:{}", kind, number), kind, hardware},
          own_name,
          property("OPTIMIZATION_CAPABILITIES")};
}

Owned<Model> Engine::read(const TercelPluginModel& model) const {
  const std::string_view encoding = model.encoding;
  const std::string_view graph(model.files[0].bytes.data, model.files[0].bytes.size);
  if (getpid() != process_)
    fail(TERCEL_PLUGIN_UNSUPPORTED, "it started before this process was forked");
  if (encoding == "pytorch") fail(TERCEL_PLUGIN_UNSUPPORTED, "it reads no PyTorch archives");
  const bool is_saved_model = std::string_view(model.files[0].location) == "saved_model.pb";
  // A GraphDef's signature only names outputs, and those are matched by their names.
  if (encoding != "tensorflow" || is_saved_model) expect_usual_signature(model);
  // The C interface can neither see nor reset a request's variables.
  if (encoding == "openvino" && graph.find("\"ReadValue\"") != std::string_view::npos)
    fail(TERCEL_PLUGIN_UNSUPPORTED, "it has variables, which a plug-in cannot carry");

  Owned<Model> result;
  if (encoding == "openvino" || (encoding == "onnx" && model.file_count == 1)) {
    const Owned<Tensor> weights =
        model.file_count > 1 ? copy_of(model.files[1].bytes) : Owned<Tensor>();
    core_read_model_from_memory_buffer(core_, graph.data(), graph.size(), weights, result.out());
  } else {
    std::filesystem::path path = granted(model.path(&model, 0));
    if (is_saved_model) path = path.parent_path();
    core_read_model(core_, path.c_str(), nullptr, result.out());
  }
  return result;
}

Signature Engine::read_signature(const TercelPluginModel& model) const {
  expect_usual_signature(model);
  const Owned<Model> read_model = read(model);
  Signature signature{ports_of(read_model, model_inputs), ports_of(read_model, model_outputs)};
  name_ports(signature.inputs, "input");
  name_ports(signature.outputs, "output");
  return signature;
}

Owned<CompiledModel> Engine::compile(Model* model, const TercelPluginRequest& request) const {
  const EngineDevice& device = devices[request.device];
  const Properties properties = properties_for(device, request);
  // The function is variadic, so it always gets this many arguments, and reads the first ones.
  std::array<const char*, 64> words{};
  if (2 * properties.size() > words.size())
    fail(TERCEL_PLUGIN_BAD_INPUT, "it takes at most {} properties", words.size() / 2);
  size_t count = 0;
  for (const auto& [key, value] : properties) {
    words[count++] = key.c_str();
    words[count++] = value.c_str();
  }
  Owned<CompiledModel> compiled;
  std::apply(
      [&](auto... word) {
        core_compile_model(core_, model, device.own_name.c_str(), count, compiled.out(), word...);
      },
      words);
  return compiled;
}

}  // namespace tercel::plugin::ov
