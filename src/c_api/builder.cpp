// Builders and registries.

#include "c_api/graph.h"
#include "c_api/status.h"

using namespace tercel;
using namespace tercel::c_api;

// NOLINTBEGIN(readability-identifier-naming)
struct tercel_builder : GraphBuilder {};
struct tercel_registry : ModelRegistry {};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(static_cast<tercel_encoding>(Encoding::pytorch) == TERCEL_ENCODING_PYTORCH);
static_assert(static_cast<tercel_target>(ExecutionTarget::automatic) == TERCEL_TARGET_AUTO);

template <class Enum>
Enum given_enumerator(int32_t number, Enum last, std::string_view what) {
  require(number >= 0 && number <= static_cast<int32_t>(last), "there is no {} {}", what, number);
  return static_cast<Enum>(number);
}

template <class Text>
std::vector<Text> given_texts(const char* const* texts, size_t count, std::string_view what) {
  std::vector<Text> result;
  for (const char* text : given_list(texts, count, what))
    result.emplace_back(given_text(text, fmt::format("{}[{}]", what, result.size())));
  return result;
}

tercel_status set_text(tercel_builder* builder, GraphBuilder& (GraphBuilder::*set)(std::string),
                       const char* text, std::string_view what) {
  return guarded([&] { (given(builder, "builder").*set)(given_text(text, what)); });
}

template <class Build>
tercel_status create_graph(tercel_graph** graph, const Build& build) {
  return create(graph, "graph", [&] { return std::make_shared<const DescribedGraph>(build()); });
}

}  // namespace

tercel_status tercel_builder_create(tercel_builder** builder) {
  return create(builder, "builder", [] { return GraphBuilder(); });
}

void tercel_builder_free(tercel_builder* builder) { delete builder; }

tercel_status tercel_builder_set_encoding(tercel_builder* builder, tercel_encoding encoding) {
  return guarded([&] {
    given(builder, "builder").encoding(given_enumerator(encoding, Encoding::pytorch, "encoding"));
  });
}

tercel_status tercel_builder_set_signature(tercel_builder* builder, const char* signature) {
  return set_text(builder, &GraphBuilder::signature, signature, "signature");
}

tercel_status tercel_builder_set_name(tercel_builder* builder, const char* name) {
  return set_text(builder, &GraphBuilder::name, name, "name");
}

tercel_status tercel_builder_set_valid_backends(tercel_builder* builder, const char* device,
                                                const char* const* backends, size_t count) {
  return guarded([&] {
    given(builder, "builder")
        .valid_backends(given_text(device, "device"),
                        given_texts<std::string>(backends, count, "backends"));
  });
}

tercel_status tercel_builder_set_target(tercel_builder* builder, tercel_target target) {
  return guarded([&] {
    given(builder, "builder")
        .target(given_enumerator(target, ExecutionTarget::automatic, "target"));
  });
}

tercel_status tercel_builder_set_device(tercel_builder* builder, const char* device) {
  return set_text(builder, &GraphBuilder::device, device, "device");
}

tercel_status tercel_builder_set_threads(tercel_builder* builder, int32_t threads) {
  return guarded([&] {
    given(builder, "builder").threads(threads != 0 ? std::optional(threads) : std::nullopt);
  });
}

tercel_status tercel_builder_set_precision(tercel_builder* builder, const char* precision) {
  return set_text(builder, &GraphBuilder::precision, precision, "precision");
}

tercel_status tercel_builder_set_backend(tercel_builder* builder, const char* backend) {
  return set_text(builder, &GraphBuilder::backend, backend, "backend");
}

tercel_status tercel_builder_set_backend_option(tercel_builder* builder, const char* key,
                                                const char* value) {
  return guarded([&] {
    given(builder, "builder").backend_option(given_text(key, "key"), given_text(value, "value"));
  });
}

tercel_status tercel_builder_set_check_backend(tercel_builder* builder, bool check) {
  return guarded([&] { given(builder, "builder").check_backend(check); });
}

tercel_status tercel_builder_add_state(tercel_builder* builder, const char* output,
                                       const char* input) {
  return guarded([&] {
    given(builder, "builder").state(given_text(output, "output"), given_text(input, "input"));
  });
}

tercel_status tercel_builder_set_record_times(tercel_builder* builder, bool record) {
  return guarded([&] { given(builder, "builder").record_times(record); });
}

tercel_status tercel_builder_set_warning_handler(tercel_builder* builder,
                                                 tercel_text_callback handler, void* user) {
  return guarded([&] {
    std::function<void(std::string_view)> forward;
    if (handler != nullptr)
      forward = [=](std::string_view warning) { handler(user, std::string(warning).c_str()); };
    given(builder, "builder").on_warning(std::move(forward));
  });
}

tercel_status tercel_build_from_files(const tercel_builder* builder, const char* const* paths,
                                      size_t count, tercel_graph** graph) {
  return create_graph(graph, [&] {
    return given(builder, "builder")
        .build_from_files(given_texts<std::filesystem::path>(paths, count, "paths"));
  });
}

tercel_status tercel_build_from_bytes(const tercel_builder* builder, const tercel_bytes* blobs,
                                      size_t count, tercel_graph** graph) {
  return create_graph(graph, [&] {
    std::vector<std::span<const std::byte>> parts;
    for (const tercel_bytes& blob : given_list(blobs, count, "blobs")) {
      parts.push_back(
          given_bytes(blob.data, blob.size, fmt::format("blobs[{}].data", parts.size())));
    }
    return given(builder, "builder").build_from_bytes(parts);
  });
}

tercel_status tercel_build_from_name(const tercel_builder* builder, const tercel_registry* registry,
                                     const char* name, tercel_graph** graph) {
  return create_graph(graph, [&] {
    return given(builder, "builder")
        .build_from_name(given(registry, "registry"), given_text(name, "name"));
  });
}

tercel_status tercel_registry_create(tercel_registry** registry) {
  return create(registry, "registry", [] { return ModelRegistry(); });
}

void tercel_registry_free(tercel_registry* registry) { delete registry; }

tercel_status tercel_registry_add(tercel_registry* registry, const char* name,
                                  const tercel_graph* graph) {
  return guarded([&] {
    given(registry, "registry")
        .add(given_text(name, "name"), given(graph, "graph").described->built().model());
  });
}

tercel_status tercel_registry_remove(tercel_registry* registry, const char* name) {
  return guarded([&] {
    if (!given(registry, "registry").remove(given_text(name, "name"))) throw UnknownModel(name);
  });
}

tercel_status tercel_registry_list(const tercel_registry* registry, tercel_text_callback visit,
                                   void* user) {
  return guarded([&] {
    given(visit, "visit");
    for (const std::string& name : given(registry, "registry").names()) visit(user, name.c_str());
  });
}
