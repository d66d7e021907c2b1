#include <tuple>
#include <type_traits>

#include "c_api/calls.h"

namespace tercel::c_calls {
namespace {

/// Calls `function` with each pointer null in turn. An argument that is null already is optional.
template <class... Parameters>
void expect_null_checks(const char* name, tercel_status (*function)(Parameters...),
                        std::type_identity_t<Parameters>... arguments) {
  std::tuple<Parameters...> call(arguments...);
  const auto try_null = [&]<class T>(T& argument) {
    if constexpr (std::is_pointer_v<T>) {
      T kept = std::exchange(argument, nullptr);
      if (kept == nullptr) return;
      EXPECT_STATUS(BAD_INPUT, "is null", std::apply(function, call)) << name;
      argument = kept;
    }
  };
  std::apply([&](auto&... each) { (try_null(each), ...); }, call);
}

#define EXPECT_NULL_CHECKS(function, ...) expect_null_checks(#function, function, __VA_ARGS__)

TEST(CNulls, AreRefusedByBuildersAndRegistries) {
  const Builder builder = new_builder();
  const Registry registry(tercel_registry_create);
  const Graph graph = build(scaling_model());
  const char* text = "text";
  const tercel_bytes blob{text, 4};
  tercel_graph* built = nullptr;
  tercel_graph_info info{};
  EXPECT_STATUS(BAD_INPUT, "`registry` is null", tercel_registry_create(nullptr));
  EXPECT_NULL_CHECKS(tercel_registry_add, registry, text, graph);
  EXPECT_NULL_CHECKS(tercel_registry_remove, registry, text);
  EXPECT_NULL_CHECKS(tercel_registry_list, registry, append_text, nullptr);
  EXPECT_NULL_CHECKS(tercel_builder_set_encoding, builder, 0);
  EXPECT_NULL_CHECKS(tercel_builder_set_signature, builder, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_name, builder, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_valid_backends, builder, text, &text, 1);
  EXPECT_NULL_CHECKS(tercel_builder_set_target, builder, 0);
  EXPECT_NULL_CHECKS(tercel_builder_set_device, builder, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_threads, builder, 1);
  EXPECT_NULL_CHECKS(tercel_builder_set_precision, builder, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_backend, builder, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_backend_option, builder, text, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_check_backend, builder, true);
  EXPECT_NULL_CHECKS(tercel_builder_add_state, builder, text, text);
  EXPECT_NULL_CHECKS(tercel_builder_set_record_times, builder, true);
  EXPECT_NULL_CHECKS(tercel_builder_set_warning_handler, builder, nullptr, nullptr);
  EXPECT_NULL_CHECKS(tercel_build_from_files, builder, &text, 1, &built);
  EXPECT_NULL_CHECKS(tercel_build_from_bytes, builder, &blob, 1, &built);
  EXPECT_NULL_CHECKS(tercel_build_from_name, builder, registry, text, &built);
  EXPECT_NULL_CHECKS(tercel_graph_describe, graph, &info);

  const char* no_text = nullptr;
  const tercel_bytes no_blob{nullptr, 4};
  EXPECT_STATUS(BAD_INPUT, "`paths[0]` is null",
                tercel_build_from_files(builder, &no_text, 1, &built));
  EXPECT_STATUS(BAD_INPUT, "`blobs[0].data` is null",
                tercel_build_from_bytes(builder, &no_blob, 1, &built));
  EXPECT_STATUS(BAD_INPUT, "cannot be", tercel_build_from_bytes(builder, &blob, SIZE_MAX, &built));
}

TEST(CNulls, AreRefusedByContexts) {
  const Graph graph = build(scaling_model());
  const Context context = context_of(graph);
  Floats x{{1, 2}, {1, 2}};
  run(context, x);
  tercel_context* created = nullptr;
  tercel_graph_info info{};
  tercel_tensor view{};
  tercel_stats stats{};
  size_t index = 0;
  std::string buffer(1000, ' ');
  EXPECT_NULL_CHECKS(tercel_context_create, graph, &created);
  EXPECT_NULL_CHECKS(tercel_context_describe, context, &info);
  EXPECT_NULL_CHECKS(tercel_input_index, context, "x", &index);
  EXPECT_NULL_CHECKS(tercel_output_index, context, "y", &index);
  EXPECT_NULL_CHECKS(tercel_set_input, context, 0, x);
  EXPECT_NULL_CHECKS(tercel_set_input_by_name, context, "x", x);
  EXPECT_NULL_CHECKS(tercel_compute, context);
  EXPECT_NULL_CHECKS(tercel_get_output, context, 0, buffer.data(), 8, nullptr);
  EXPECT_NULL_CHECKS(tercel_get_output_by_name, context, "y", buffer.data(), 8, nullptr);
  EXPECT_NULL_CHECKS(tercel_view_input, context, 0, &view);
  EXPECT_NULL_CHECKS(tercel_view_output, context, 0, &view);
  EXPECT_NULL_CHECKS(tercel_bind_input, context, 0, x);
  EXPECT_NULL_CHECKS(tercel_bind_output, context, 0, x);
  EXPECT_NULL_CHECKS(tercel_clear, context);
  EXPECT_NULL_CHECKS(tercel_reset_state, context);
  EXPECT_NULL_CHECKS(tercel_get_stats, context, &stats);
  EXPECT_NULL_CHECKS(tercel_get_report, context, buffer.data(), buffer.size(), nullptr);

  const tercel_tensor no_shape{TERCEL_F32, 2, nullptr, x.values.data(), 8};
  const tercel_tensor no_data{TERCEL_F32, 2, x.shape.data(), nullptr, 8};
  EXPECT_STATUS(BAD_INPUT, "`tensor->shape` is null", tercel_set_input(context, 0, &no_shape));
  EXPECT_STATUS(BAD_INPUT, "`tensor->data` is null", tercel_bind_input(context, 0, &no_data));
}

TEST(CNulls, AreRefusedByTheLibraryAndIgnoredByFree) {
  EXPECT_STATUS(BAD_INPUT, "`visit` is null", tercel_list_devices(nullptr, nullptr));
  EXPECT_STATUS(BAD_INPUT, "`visit` is null", tercel_list_backends(nullptr, nullptr));
  EXPECT_NULL_CHECKS(tercel_list_failures, append_text, nullptr);
  EXPECT_NULL_CHECKS(tercel_add_backend, "path");
  EXPECT_NULL_CHECKS(tercel_set_engine_library, "backend", "path");
  tercel_builder_free(nullptr);
  tercel_registry_free(nullptr);
  tercel_graph_free(nullptr);
  tercel_context_free(nullptr);
}

}  // namespace
}  // namespace tercel::c_calls
