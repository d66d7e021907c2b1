#include "onnxruntime/engine.h"

#include <cstdlib>

namespace tercel::plugin::ort {
namespace {

constexpr const char* fallback_key = "session.disable_cpu_ep_fallback";
/// Stands for the folder of a model in memory, in place of the working one. No file can be in it.
constexpr const char* no_folder = "/dev/null";

bool mentions(const std::exception& error, std::string_view words) {
  return std::string_view(error.what()).find(words) != std::string_view::npos;
}

int optimization_level(const std::string& name) {
  const std::map<std::string, int> levels{{"none", 0}, {"basic", 1}, {"extended", 2}, {"all", 99}};
  if (!levels.contains(name)) {
    fail(TERCEL_PLUGIN_BAD_INPUT,
         "graph_optimization_level is none, basic, extended or all, not {}", name);
  }
  return levels.at(name);
}

void configure(SessionOptions* options, const ProviderDevice& device,
               const TercelPluginRequest& request) {
  constexpr std::string_view provider_prefix = "provider.";
  Settings entries;
  Settings for_provider;
  if (device.append) entries[fallback_key] = "1";
  if (std::string_view(request.precision) == "bf16")
    entries["mlas.enable_gemm_fastmath_arm64_bfloat16"] = "1";
  for (const TercelPluginOption& option : std::span(request.options, request.option_count)) {
    const std::string key = option.key;
    if (key == "graph_optimization_level") {
      set_session_graph_optimization_level(options, optimization_level(option.value));
    } else if (key.starts_with(provider_prefix)) {
      for_provider[key.substr(provider_prefix.size())] = option.value;
    } else if (key.find('.') != std::string::npos) {
      entries[key] = option.value;
    } else {
      fail(TERCEL_PLUGIN_BAD_INPUT,
           "it has no option \"{}\", but graph_optimization_level, provider.KEY, and the keys of a "
           "session's configuration, such as session.intra_op.allow_spinning",
           key);
    }
  }
  set_intra_op_num_threads(options, request.threads);
  for (const auto& [key, value] : entries)
    add_session_config_entry(options, key.c_str(), value.c_str());
  if (device.append) {
    device.append(options, request, std::move(for_provider));
  } else if (!for_provider.empty()) {
    fail(TERCEL_PLUGIN_BAD_INPUT, "the provider of {} has no options", device.name);
  }
}

/// The runtime copies them. It would map files, and then follow later writes to those.
void add_external_data(SessionOptions* options, std::span<const TercelPluginFile> files) {
  std::vector<const char*> locations;
  std::vector<const char*> contents;
  std::vector<size_t> sizes;
  for (const auto& [location, bytes] : files) {
    locations.push_back(location);
    contents.push_back(bytes.data);
    sizes.push_back(bytes.size);
  }
  add_external_initializers_from_files_in_memory(options, locations.data(), contents.data(),
                                                 sizes.data(), files.size());
}

Port port_from(std::string name, TypeInfo* type) {
  const TensorInfo* tensor = nullptr;
  cast_type_info_to_tensor_info(type, &tensor);
  if (tensor == nullptr) fail(TERCEL_PLUGIN_UNSUPPORTED, "\"{}\" is not a tensor", name);
  std::vector<int64_t> shape;
  Port port{std::move(name), read_type_and_shape(tensor, shape)};
  // An open rank looks the same as a scalar.
  if (shape.empty()) return port;
  std::vector<const char*> names(shape.size());
  get_symbolic_dimensions(tensor, names.data(), names.size());
  port.axis_names.assign(names.begin(), names.end());
  port.shape = std::move(shape);
  return port;
}

}  // namespace

TercelPluginType read_type_and_shape(const TensorInfo* info, std::vector<int64_t>& shape) {
  size_t rank = 0;
  get_dimensions_count(info, &rank);
  shape.resize(rank);
  get_dimensions(info, shape.data(), rank);
  TercelPluginType type = 0;
  get_tensor_element_type(info, &type);
  return type;
}

Engine::Engine(void* library) : description("ONNX Runtime " + load(library)) {
  // Later versions send an event as they start, before any call could forbid it.
  setenv("ORT_DISABLE_TELEMETRY", "1", 0);
  create_env(log_only_fatal, "tercel", env_.out());
  disable_telemetry_events(env_);
  create_cpu_memory_info(device_allocator, default_memory, host_memory.out());
  get_allocator_with_default_options(&allocator);
  devices = find_devices(library, env_, description);
}

Owned<Session> Engine::open(const TercelPluginModel& model,
                            const std::function<void(SessionOptions*)>& configure) const {
  if (std::string_view(model.encoding) != "onnx")
    fail(TERCEL_PLUGIN_UNSUPPORTED, "it reads only onnx, and this is {}", model.encoding);
  const std::span files(model.files, model.file_count);
  Owned<SessionOptions> options;
  Owned<Session> session;
  create_session_options(options.out());
  add_session_config_entry(options, "session.model_external_initializers_file_folder_path",
                           no_folder);
  add_session_config_entry(options, "session.load_model_format", "ONNX");
  configure(options);
  if (files.size() > 1) add_external_data(options, files.subspan(1));
  try {
    create_session_from_array(env_, files[0].bytes.data, files[0].bytes.size, options,
                              session.out());
  } catch (const std::runtime_error& error) {
    // It takes only the initializers of the main graph from memory.
    if (!mentions(error, no_folder)) throw;
    create_session_options(options.out());
    configure(options);
    create_session(env_, granted(model.path(&model, 1)), options, session.out());
  }
  return session;
}

Owned<Session> Engine::prepare(const TercelPluginRequest& request) const {
  const ProviderDevice& device = devices[request.device];
  try {
    return open(*request.model,
                [&](SessionOptions* options) { configure(options, device, request); });
  } catch (const std::runtime_error& error) {
    if (!mentions(error, "fallback to CPU EP")) throw;
    fail(TERCEL_PLUGIN_UNSUPPORTED,
         "{} does not take all of its nodes; to run the others on the CPU, set the option "
         "onnxruntime.{} to 0",
         device.name, fallback_key);
  }
}

Signature Engine::read_signature(const TercelPluginModel& model) const {
  const Owned<Session> session = open(model, [](SessionOptions* options) {
    set_session_graph_optimization_level(options, optimization_level("none"));
    set_intra_op_num_threads(options, 1);
    add_session_config_entry(options, "session.disable_prepacking", "1");
  });
  const auto read = [&](auto get_count, auto get_name, auto get_type) {
    size_t count = 0;
    get_count(session, &count);
    std::vector<Port> ports;
    for (size_t i = 0; i < count; ++i) {
      char* text = nullptr;
      get_name(session, i, allocator, &text);
      std::string name = text;
      allocator_free(allocator, text);
      Owned<TypeInfo> type;
      get_type(session, i, type.out());
      ports.push_back(port_from(std::move(name), type));
    }
    return ports;
  };
  return {read(session_get_input_count, session_get_input_name, session_get_input_type_info),
          read(session_get_output_count, session_get_output_name, session_get_output_type_info)};
}

}  // namespace tercel::plugin::ort
