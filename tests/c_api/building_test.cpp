#include <gmock/gmock.h>

#include <array>
#include <thread>

#include "c_api/calls.h"
#include "support/scratch_folder.h"
#include "tercel/backends.h"

namespace tercel::c_calls {
namespace {

using testing::HasSubstr;

/// Also checks that a failure leaves a null handle.
tercel_status try_to_build(const Builder& builder, const std::string& file = scaling_model()) {
  const tercel_bytes blob{file.data(), file.size()};
  const Graph other = build(scaling_model());
  tercel_graph* graph = other;
  const tercel_status status = tercel_build_from_bytes(builder, &blob, 1, &graph);
  EXPECT_EQ(graph == nullptr, status != TERCEL_OK);
  tercel_graph_free(graph);
  return status;
}

TEST(CGraph, DescribesItself) {
  const Graph graph = build(scaling_model());
  const tercel_graph_info info = info_of(graph);
  EXPECT_STREQ(info.name, "model");
  EXPECT_EQ(info.encoding, TERCEL_ENCODING_ONNX);
  EXPECT_EQ(info.target, TERCEL_TARGET_CPU);
  EXPECT_STREQ(info.device, "cpu");
  EXPECT_STREQ(info.backend, "native");
  EXPECT_STRNE(info.backend_reason, "");
  ASSERT_EQ(info.input_count, 2);
  ASSERT_EQ(info.output_count, 2);

  const tercel_port& x = info.inputs[0];
  EXPECT_STREQ(x.name, "x");
  EXPECT_EQ(x.dtype, TERCEL_F32);
  EXPECT_EQ(Extents(x.shape, x.shape + x.rank), (Extents{-1, 2}));
  EXPECT_EQ(Texts(x.axis_names, x.axis_names + x.rank), (Texts{"batch", ""}));
  EXPECT_TRUE(x.is_tensor);
  EXPECT_FALSE(x.is_optional);
  EXPECT_TRUE(info.inputs[1].is_optional);
  EXPECT_STREQ(info.outputs[1].name, "negated");
  EXPECT_EQ(info.outputs[1].dtype, TERCEL_UNDECLARED);
  EXPECT_EQ(info.outputs[1].rank, -1);
}

TEST(CBuilder, AppliesItsSettings) {
  const Builder builder = new_builder();
  EXPECT_OK(tercel_builder_set_encoding(builder, TERCEL_ENCODING_ONNX));
  EXPECT_OK(tercel_builder_set_name(builder, "scaling"));
  EXPECT_OK(tercel_builder_set_threads(builder, 3));
  EXPECT_OK(tercel_builder_set_precision(builder, "bf16"));
  EXPECT_OK(tercel_builder_set_target(builder, TERCEL_TARGET_TPU));
  EXPECT_OK(tercel_builder_set_device(builder, "cpu"));
  const Graph graph = build(scaling_model(), builder);
  EXPECT_STREQ(info_of(graph).name, "scaling");
  EXPECT_EQ(info_of(graph).threads, 3);

  EXPECT_OK(tercel_builder_set_threads(builder, 0));
  EXPECT_EQ(info_of(build(scaling_model(), builder)).threads,
            info_of(build(scaling_model())).threads);
  EXPECT_OK(tercel_builder_set_backend(builder, "reference"));
  EXPECT_STREQ(info_of(build(scaling_model(), builder)).backend, "reference");
}

TEST(CBuilder, SaysWhatAutoStoodFor) {
  const Builder builder = new_builder();
  EXPECT_OK(tercel_builder_set_target(builder, TERCEL_TARGET_AUTO));
  const Graph graph = build(scaling_model(), builder);
  const bool is_on_cpu = std::string_view(info_of(graph).device) == "cpu";
  EXPECT_EQ(info_of(graph).target, is_on_cpu ? TERCEL_TARGET_CPU : TERCEL_TARGET_GPU);
}

TEST(CBuilder, RefusesBadSettings) {
  const auto build_with = [](auto set, auto... values) {
    const Builder builder = new_builder();
    const tercel_status status = set(builder, values...);
    return status != TERCEL_OK ? status : try_to_build(builder);
  };
  EXPECT_STATUS(BAD_INPUT, "no encoding 6", build_with(tercel_builder_set_encoding, 6));
  EXPECT_STATUS(BAD_INPUT, "no target -1", build_with(tercel_builder_set_target, -1));
  EXPECT_STATUS(BAD_INPUT, "at least 1", build_with(tercel_builder_set_threads, -2));
  EXPECT_STATUS(BAD_INPUT, "\"exact\"", build_with(tercel_builder_set_precision, "exact"));
  EXPECT_STATUS(BAD_INPUT, "nothing", build_with(tercel_builder_add_state, "nothing", "x"));
  EXPECT_STATUS(BAD_INPUT, "dotless", build_with(tercel_builder_set_backend_option, "dotless", ""));
  EXPECT_STATUS(NO_DEVICE, "tpu", build_with(tercel_builder_set_target, TERCEL_TARGET_TPU));
  EXPECT_STATUS(NO_DEVICE, "abacus", build_with(tercel_builder_set_device, "abacus"));
  EXPECT_STATUS(NO_DEVICE, "abacus", build_with(tercel_builder_set_backend, "abacus"));
  EXPECT_STATUS(INVALID_MODEL, "", build_with(tercel_builder_set_encoding, TERCEL_ENCODING_TFLITE));
}

TEST(CBuilder, KeepsToValidBackendsOrWarns) {
  const Builder builder = new_builder();
  const std::array valid{"reference"};
  EXPECT_OK(tercel_builder_set_valid_backends(builder, "cpu", valid.data(), valid.size()));
  EXPECT_STREQ(info_of(build(scaling_model(), builder)).backend, "reference");
  EXPECT_OK(tercel_builder_set_backend(builder, "native"));
  EXPECT_STATUS(UNSUPPORTED, "reference", try_to_build(builder));

  Texts warnings;
  EXPECT_OK(tercel_builder_set_warning_handler(builder, append_text, &warnings));
  EXPECT_OK(tercel_builder_set_check_backend(builder, false));
  EXPECT_OK(try_to_build(builder));
  EXPECT_OK(tercel_builder_set_warning_handler(builder, nullptr, nullptr));
  testing::internal::CaptureStderr();
  EXPECT_OK(try_to_build(builder));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("native"));
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("native")));
}

TEST(CBuilder, RefusesBadModels) {
  using namespace onnx_writer;
  const Builder builder = new_builder();
  EXPECT_STATUS(INVALID_MODEL, "", try_to_build(builder, "not a model"));
  EXPECT_STATUS(INVALID_MODEL, "", try_to_build(builder, ""));
  const Bytes novel = model(input("x", float32, {}) + node("Novel", {"x"}, {"y"}) + output("y"));
  EXPECT_STATUS(UNSUPPORTED, "Novel", try_to_build(builder, novel));
}

TEST(CBuilder, BuildsFromFiles) {
  const ScratchFolder folder;
  const std::string file = folder.write("scaling.onnx", scaling_model());
  const std::string missing = folder.path() / "missing\xff.onnx";
  const std::array paths{file.c_str(), missing.c_str()};
  const Builder builder = new_builder();
  const Graph graph(tercel_build_from_files, builder, paths.data(), 1);
  EXPECT_STREQ(info_of(graph).name, "scaling");
  EXPECT_EQ(run(context_of(graph), Floats{{1, 2}, {1, 2}}), (Values{12, 26}));

  tercel_graph* none = nullptr;
  EXPECT_STATUS(BAD_INPUT, R"(missing\xff)", tercel_build_from_files(builder, &paths[1], 1, &none));
  EXPECT_STATUS(BAD_INPUT, "", tercel_build_from_files(builder, nullptr, 0, &none));
}

TEST(CRegistry, ResolvesItsOwnNamesOnly) {
  const ScratchFolder folder;
  const std::string path = folder.write("scaling.onnx", scaling_model());
  const Builder builder = new_builder();
  const Registry registry(tercel_registry_create);
  for (const char* name : {"b", "a"})
    EXPECT_OK(tercel_registry_add(registry, name, build(scaling_model())));
  Texts names;
  EXPECT_OK(tercel_registry_list(registry, append_text, &names));
  EXPECT_EQ(names, (Texts{"a", "b"}));

  const Graph graph(tercel_build_from_name, builder, registry, "a");
  EXPECT_OK(tercel_registry_remove(registry, "a"));
  EXPECT_EQ(run(context_of(graph), Floats{{1, 2}, {1, 2}}), (Values{12, 26}));

  tercel_graph* none = nullptr;
  EXPECT_STATUS(NOT_FOUND, "\"a\"", tercel_registry_remove(registry, "a"));
  EXPECT_STATUS(NOT_FOUND, "\"a\"", tercel_build_from_name(builder, registry, "a", &none));
  EXPECT_STATUS(NOT_FOUND, path, tercel_build_from_name(builder, registry, path.c_str(), &none));
}

TEST(CLibrary, ListsDevicesAndBackends) {
  Texts devices;
  const auto add_device = [](void* texts, const tercel_device_info* device) {
    append_text(texts, device->name);
  };
  EXPECT_OK(tercel_list_devices(add_device, &devices));
  EXPECT_EQ(devices.at(0), "cpu");

  Texts backends;
  const auto add_backend = [](void* texts, const tercel_backend_info* backend) {
    for (const tercel_device_info& device : std::span(backend->devices, backend->device_count))
      append_text(texts, (std::string(backend->name) + " on " + device.name).c_str());
  };
  EXPECT_OK(tercel_list_backends(add_backend, &backends));
  EXPECT_THAT(backends, testing::IsSupersetOf({"native on cpu", "reference on cpu"}));

  Texts failures;
  EXPECT_OK(tercel_list_failures(append_text, &failures));
  EXPECT_EQ(failures.size(), device_failures().size() + backend_failures().size());
}

TEST(CLibrary, RefusesWhatIsNoPlugin) {
  const ScratchFolder folder;
  const std::string path = folder.write("libempty.so", "");
  EXPECT_STATUS(NO_DEVICE, "libempty.so", tercel_add_backend(path.c_str()));
  EXPECT_STATUS(NO_DEVICE, "empty", tercel_set_engine_library("empty", path.c_str()));
}

void run_on_the_example_plugin() {
  using namespace onnx_writer;
  const auto build_folder =
      std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  EXPECT_OK(tercel_add_backend((build_folder / "plugins/tercel_example.so").c_str()));
  const Builder builder = new_builder();
  EXPECT_OK(tercel_builder_set_device(builder, "abacus"));
  const Graph graph =
      build(model(input("x", float32, {"n"}) + node("Neg", {"x"}, {"y"}) + output("y", float32)),
            builder);
  EXPECT_STREQ(info_of(graph).backend, "example");
  EXPECT_STREQ(info_of(graph).device, "abacus:0");
  EXPECT_EQ(info_of(graph).target, TERCEL_TARGET_AUTO);
  EXPECT_EQ(run(context_of(graph), Floats{{2}, {1, -2}}), (Values{-1, 2}));
  EXPECT_STATUS(BAD_INPUT, "started already", tercel_set_engine_library("example", "libother.so"));
}

// A plug-in stays until the process ends, so this has a process of its own.
TEST(CLibrary, AddsAPlugin) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((run_on_the_example_plugin(), std::exit(HasFailure())), testing::ExitedWithCode(0),
              "");
}

TEST(CLibrary, NamesTypes) {
  EXPECT_STREQ(tercel_dtype_name(TERCEL_BF16), "bfloat16");
  EXPECT_STREQ(tercel_dtype_name(TERCEL_UNDECLARED), "unknown");
  EXPECT_EQ(tercel_dtype_size(TERCEL_I64), 8);
  EXPECT_EQ(tercel_dtype_size(TERCEL_STRING), sizeof(tercel_bytes));
  EXPECT_EQ(tercel_dtype_size(TERCEL_STRING + 1), 0);
}

TEST(CErrors, BelongToTheirThread) {
  EXPECT_STATUS(BAD_INPUT, "`context` is null", tercel_compute(nullptr));
  std::thread([] {
    EXPECT_STREQ(tercel_last_error(), "");
    EXPECT_STATUS(BAD_INPUT, "`builder` is null", tercel_builder_create(nullptr));
  }).join();
  new_builder();
  EXPECT_STREQ(tercel_last_error(), "`context` is null");
}

TEST(CErrors, StopAnyException) {
  const auto throws = [](void*, const tercel_device_info*) { throw std::logic_error("thrown"); };
  EXPECT_STATUS(INTERNAL_ERROR, "thrown", tercel_list_devices(throws, nullptr));
  const auto throws_int = [](void*, const tercel_device_info*) { throw 1; };
  EXPECT_STATUS(INTERNAL_ERROR, "unknown type", tercel_list_devices(throws_int, nullptr));
  const auto exhausts = [](void*, const tercel_device_info*) { throw std::bad_alloc(); };
  EXPECT_STATUS(OUT_OF_MEMORY, "out of memory", tercel_list_devices(exhausts, nullptr));
}

}  // namespace
}  // namespace tercel::c_calls
