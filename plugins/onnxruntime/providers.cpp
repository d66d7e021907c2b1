#include "onnxruntime/providers.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <set>
#include <sstream>

namespace tercel::plugin::ort {
namespace {

constexpr std::string_view name_ending = "ExecutionProvider";

Settings nothing(const TercelPluginRequest& /*request*/) { return {}; }

bool allows(const TercelPluginRequest& request, std::string_view precision) {
  return request.precision == precision;
}

struct Provider {
  std::string_view name;  ///< ONNX Runtime's, without the ending.
  const char* driver;
  const char* kind;
  /// What the request means to this provider. The user's own settings go before it.
  Settings (*defaults)(const TercelPluginRequest&) = nothing;
  const ProviderFunctions* functions = nullptr;
  /// One that has neither this nor `functions` is appended by its name.
  const char* exported_function = nullptr;
  bool is_narrow = false;  ///< Whether it cannot compute in f32.
};

// In the order of preference. Several would take a lower precision unasked.
const std::array<Provider, 14> providers{{
    {"CUDA", "cuda", "gpu",
     [](const auto& x) { return Settings{{"use_tf32", allows(x, "native") ? "0" : "1"}}; }, &cuda},
    {"Tensorrt", "tensorrt", "gpu",
     [](const auto& x) { return Settings{{"trt_fp16_enable", allows(x, "fp16") ? "1" : "0"}}; },
     &tensorrt},
    {"MIGraphX", "migraphx", "gpu"},
    {"ROCM", "rocm", "gpu", nothing, &rocm},
    {"Dml", "directml", "gpu"},
    {"WebGpu", "webgpu", "gpu"},
    {"CANN", "cann", "npu",
     [](const auto& x) {
       return Settings{
           {"precision_mode", allows(x, "fp16") ? "force_fp16" : "must_keep_origin_dtype"}};
     },
     &cann},
    {"QNN", "qnn", "npu", [](const auto&) { return Settings{{"backend_type", "htp"}}; }, nullptr,
     nullptr, true},
    {"VitisAI", "vitisai", "npu", nothing, nullptr, nullptr, true},
    {"Rknpu", "rknpu", "npu", nothing, nullptr, "OrtSessionOptionsAppendExecutionProvider_Rknpu",
     true},
    {"VSINPU", "vsinpu", "npu", nothing, nullptr, "OrtSessionOptionsAppendExecutionProvider_VSINPU",
     true},
    {"OpenVINO", "openvino", "cpu", [](const auto&) { return Settings{{"device_type", "CPU"}}; }},
    {"Dnnl", "dnnl", "cpu", nothing, &dnnl},
    {"Xnnpack", "xnnpack", "cpu",
     [](const auto& x) { return Settings{{"intra_op_num_threads", std::to_string(x.threads)}}; }},
}};

/// Settings as the C interface takes them.
struct Columns {
  explicit Columns(const Settings& settings) {
    for (const auto& [key, value] : settings) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

void append(void* library, const Provider& provider, SessionOptions* options,
            const Settings& settings) {
  const auto [keys, values] = Columns(settings);
  if (const ProviderFunctions* functions = provider.functions) {
    ProviderOptions* own = nullptr;
    functions->create(&own);
    const std::shared_ptr<ProviderOptions> owner(own, functions->release);
    functions->update(own, keys.data(), values.data(), keys.size());
    functions->append(options, own);
  } else if (provider.exported_function != nullptr) {
    if (!settings.empty()) fail(TERCEL_PLUGIN_BAD_INPUT, "{} has no options", provider.driver);
    void* function = dlsym(library, provider.exported_function);
    if (function == nullptr) fail(TERCEL_PLUGIN_NO_DEVICE, "{}", dlerror());
    if (Status* status = reinterpret_cast<Status* (*)(SessionOptions*)>(function)(options))
      raise(status);
  } else {
    const std::string name = fmt::format("{}{}", provider.name, name_ending);
    session_options_append_execution_provider(options, name.c_str(), keys.data(), values.data(),
                                              keys.size());
  }
}

/// `number` is that of one of several devices.
ProviderDevice device_of(void* library, const Provider& provider, std::optional<int> number) {
  const Device device{number ? fmt::format("{}:{}", provider.driver, *number) : provider.driver,
                      provider.kind, fmt::format("{}{}", provider.name, name_ending)};
  return {device, [=, &provider](SessionOptions* options, const TercelPluginRequest& request,
                                 Settings own) {
            if (provider.is_narrow) expect_narrow_precision(request, device);
            if (number) own["device_id"] = std::to_string(*number);
            own.merge(provider.defaults(request));
            append(library, provider, options, own);
          }};
}

int cuda_device_count() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (driver == nullptr) fail(TERCEL_PLUGIN_NO_DEVICE, "{}", dlerror());
  auto* const start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  auto* const get_count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  if (!start || !get_count || start(0) != 0 || get_count(&count) != 0 || count == 0)
    fail(TERCEL_PLUGIN_NO_DEVICE, "the CUDA driver finds no GPU");
  return count;
}

/// Throws if the provider does not start.
void add_devices(std::vector<ProviderDevice>& devices, void* library, Env* env,
                 const Provider& provider) {
  // y = Relu(x), on one float.
  using namespace std::string_view_literals;
  constexpr std::string_view model =
      "\x08\x08\x42\x02\x10\x0d\x3a\x33\x0a\x0c\x0a\x01x\x12\x01y\x22\x04Relu\x12\x01g"
      "\x5a\x0f\x0a\x01x\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x01"
      "\x62\x0f\x0a\x01y\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x01"sv;

  // A session would take memory on each GPU, so NVIDIA's are only counted.
  const bool is_nvidias = provider.functions == &cuda || provider.functions == &tensorrt;
  const int count = is_nvidias ? cuda_device_count() : 0;
  const ProviderDevice first = device_of(library, provider, std::nullopt);
  Owned<SessionOptions> options;
  create_session_options(options.out());
  set_intra_op_num_threads(options, 1);
  first.append(options, {.threads = 1, .precision = "fp16"}, {});
  for (int i = 0; i < count; ++i) devices.push_back(device_of(library, provider, i));
  if (is_nvidias) return;
  create_session_from_array(env, model.data(), model.size(), options, Owned<Session>().out());
  devices.push_back(first);
}

std::set<std::string> built_in_providers() {
  char** names = nullptr;
  int count = 0;
  get_available_providers(&names, &count);
  std::set<std::string> copy(names, names + count);
  release_available_providers(names, count);
  return copy;
}

std::vector<const EpDevice*> ep_devices(Env* env) {
  const EpDevice* const* list = nullptr;
  size_t count = 0;
  get_ep_devices(env, &list, &count);
  return {list, list + count};
}

/// A provider that is a library of its own says itself which devices it has.
void add_devices(std::vector<ProviderDevice>& devices, Env* env, const std::string& file) {
  const std::vector<const EpDevice*> before = ep_devices(env);
  register_execution_provider_library(env, file.c_str(), file.c_str());
  const std::vector<const EpDevice*> after = ep_devices(env);
  if (after.size() == before.size()) fail(TERCEL_PLUGIN_NO_DEVICE, "it finds no device");
  for (const EpDevice* found : after) {
    if (std::ranges::count(before, found) > 0) continue;
    const std::string name = ep_device_ep_name(found);
    std::string driver = name.substr(0, name.find(name_ending)) + ":";
    for (char& letter : driver) letter = static_cast<char>(std::tolower(letter));
    const auto number = std::ranges::count_if(
        devices, [&](const Device& other) { return other.name.starts_with(driver); });
    const int type = hardware_device_type(ep_device_device(found));
    const Device device{driver + std::to_string(number),
                        type == 0   ? "cpu"
                        : type == 1 ? "gpu"
                                    : "npu",
                        name};
    devices.push_back({device, [=](SessionOptions* options, const TercelPluginRequest& request,
                                   const Settings& own) {
                         if (device.kind == "npu") expect_narrow_precision(request, device);
                         const auto [keys, values] = Columns(own);
                         session_options_append_execution_provider_v2(
                             options, env, &found, 1, keys.data(), values.data(), keys.size());
                       }});
  }
}

}  // namespace

std::vector<ProviderDevice> find_devices(void* library, Env* env, std::string& remarks) {
  std::vector<ProviderDevice> devices{{{"cpu", "cpu", "CPUExecutionProvider"}}};
  const auto attempt = [&](std::string_view name, const auto& add) {
    try {
      add();
    } catch (const std::runtime_error& error) {
      remarks += fmt::format("; {} does not start: {}", name, error.what());
    }
  };
  const std::set<std::string> built_in = built_in_providers();
  for (const Provider& provider : providers) {
    if (built_in.contains(fmt::format("{}{}", provider.name, name_ending)))
      attempt(provider.driver, [&] { add_devices(devices, library, env, provider); });
  }
  const char* listed = std::getenv("TERCEL_ONNXRUNTIME_PROVIDERS");
  std::istringstream files(listed != nullptr ? listed : "");
  for (std::string file; std::getline(files, file, ':');) {
    if (!file.empty()) attempt(file, [&] { add_devices(devices, env, file); });
  }
  return devices;
}

}  // namespace tercel::plugin::ort
