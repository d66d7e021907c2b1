// The host's side of tercel_plugin.h, against plug-ins that the tests make up.

#include <dlfcn.h>

#include <functional>
#include <sstream>

#include "support/allocations.h"
#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"
#include "tercel/backends.h"
#include "tercel_plugin.h"

namespace tercel {
namespace {

namespace fs = std::filesystem;
using namespace onnx_writer;
using Floats = std::vector<float>;

const fs::path built = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "plugins";

std::function<TercelPluginStatus(const TercelPluginRequest&)> on_prepare;
std::function<TercelPluginStatus(const TercelPluginRun&, TercelPluginError&)> on_run;
int open_sessions = 0;

/// A plug-in of its own, which works until `change` has had its table. Its one device is "mock".
std::string add_mock(const std::function<void(TercelPlugin&)>& change) {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "mock.so";
  fs::copy(built / "tercel_mock.so", file);
  void* entry = dlsym(dlopen(file.c_str(), RTLD_NOW), "tercel_plugin");
  auto& table = const_cast<TercelPlugin&>(*reinterpret_cast<decltype(&tercel_plugin)>(entry)());
  table = {.version = TERCEL_PLUGIN_VERSION, .size = sizeof(table), .name = "mock"};
  table.start = [](void*, TercelPluginEngine* engine, TercelPluginError*) -> TercelPluginStatus {
    static const TercelPluginDevice device{"mock", "mock", ""};
    *engine = {"", &device, 1};
    return TERCEL_PLUGIN_OK;
  };
  table.prepare = [](const TercelPluginRequest* request, void**, TercelPluginError*) {
    ++open_sessions;
    return on_prepare ? on_prepare(*request) : TERCEL_PLUGIN_OK;
  };
  table.run = [](void*, const TercelPluginRun* run, TercelPluginError* error) {
    return on_run(*run, *error);
  };
  table.release = [](void*) { --open_sessions; };
  change(table);
  return add_backend(file);
}

Session on_mock(const Model& model) {
  static const std::string name = add_mock([](TercelPlugin&) {});
  return model.prepare({.device = "mock", .backend = name});
}

/// Declares float32[2].
Bytes fixed_output(const std::string& name) {
  return bytes_field(12, input(name, float32, {"2"}).substr(2));
}

Bytes negation() {
  return model(input("x", float32, {"2"}) + node("Neg", {"x"}, {"y"}) + fixed_output("y"));
}

Floats floats_of(const Array& array) {
  return {array.values<float>().begin(), array.values<float>().end()};
}

std::string contents_of(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

class Plugin : public testing::Test {
 protected:
  void TearDown() override {
    on_prepare = nullptr;
    EXPECT_EQ(open_sessions, 0);
  }

  /// Runs y = -x on the mock, which does nothing but `give`.
  Array run_with(const std::function<void(const TercelPluginRun&)>& give, Array y = {}) const {
    on_run = [&](const TercelPluginRun& run, TercelPluginError&) {
      give(run);
      return TERCEL_PLUGIN_OK;
    };
    on_mock(load_bytes(negation())).run({&x, 1}, {&y, 1});
    return y;
  }

  Array run_handing_over(const TercelPluginTensor& tensor, Array y = {}) {
    const auto release = [](void* count) { ++*static_cast<int*>(count); };
    return run_with([&](const auto& run) { run.hand_over(&run, 0, &tensor, release, &releases); },
                    std::move(y));
  }

  const Array x = Array::of<float>({2}, {1, -2});
  const int64_t two = 2;
  Floats elements{5, 6};
  const TercelPluginTensor result{TERCEL_PLUGIN_F32, 1, &two, elements.data(), 8};
  int releases = 0;
};

TEST_F(Plugin, MustFitTheInterface) {
  EXPECT_REFUSAL(no_device, "too new: it is for version 2", add_mock([](auto& p) { ++p.version; }));
  EXPECT_REFUSAL(no_device, "too old: it is for version 0", add_mock([](auto& p) { --p.version; }));
  EXPECT_REFUSAL(no_device, "too old: its TercelPlugin has",
                 add_mock([](auto& p) { p.size -= 8; }));
  EXPECT_REFUSAL(no_device, "it lacks one of", add_mock([](auto& p) { p.run = nullptr; }));
  for (const char* name : {"native", "a.b", "", static_cast<const char*>(nullptr)})
    EXPECT_REFUSAL(no_device, "cannot be called", add_mock([&](auto& p) { p.name = name; }));
  EXPECT_REFUSAL(no_device, "no function tercel_plugin",
                 add_backend(built / "../src/libtercel.so"));
  EXPECT_REFUSAL(no_device, "No such file", add_backend(built / "missing.so"));

  on_mock(load_bytes(negation()));
  EXPECT_REFUSAL(bad_input, "there is a backend \"mock\" already", add_mock([](auto&) {}));
}

TEST_F(Plugin, SaysHowToGetAMissingLibrary) {
  const std::string name = add_mock([](TercelPlugin& table) {
    table.size += 8;  // as a later plug-in of this version may
    table.name = "needy";
    table.library = "libtercel-missing.so";
    table.library_advice = "buy it";
  });
  EXPECT_REFUSAL(no_device, "buy it, or set TERCEL_NEEDY_LIBRARY to its path",
                 load_bytes(negation()).prepare({.backend = name}));
}

TEST_F(Plugin, ExampleRunsOnBothItsDevices) {
  const std::string name = add_backend(built / "tercel_example.so");
  EXPECT_EQ(add_backend(built / "tercel_example.so"), name);
  for (const char* device : {"cpu", "abacus"}) {
    const Session session = load_bytes(negation()).prepare({.device = device, .backend = name});
    EXPECT_EQ(floats_of(session.run({{"x", x}})[0].second), (Floats{-1, 2}));
  }
  const Model other = load_graph(input("x", float32, {}) + node("Sin", {"x"}, {"y"}) + output("y"));
  EXPECT_REFUSAL(unsupported, "example cannot prepare the model: it lacks the operator Sin",
                 other.prepare({.backend = name}));
}

TEST_F(Plugin, WorksInTheCallersMemoryAndAllocatesNothing) {
  Array y = Array::zeros(DType::f32, {2});
  on_run = [&](const TercelPluginRun& run, TercelPluginError&) {
    EXPECT_EQ(run.inputs[0].data, x.data());
    EXPECT_EQ(run.wanted[0].data, y.data());
    EXPECT_EQ(run.output(&run, 0, TERCEL_PLUGIN_F32, 1, &two), y.data());
    return TERCEL_PLUGIN_OK;
  };
  const Session session = on_mock(load_bytes(negation()));
  session.run({&x, 1}, {&y, 1});
  const int64_t before = allocation_count();
  session.run({&x, 1}, {&y, 1});
  EXPECT_EQ(allocation_count(), before);
}

TEST_F(Plugin, HandsOverMemoryThatOutlivesTheSession) {
  Array y = run_handing_over(result);
  EXPECT_EQ(y.values<float>().data(), elements.data());
  EXPECT_EQ(releases, 0);
  y = {};
  EXPECT_EQ(releases, 1);
}

TEST_F(Plugin, MemoryIsCopiedWhereItCannotBeKept) {
  const Array own = Array::zeros(DType::f32, {2});
  run_handing_over(result, own);
  EXPECT_EQ(floats_of(own), elements);

  const Array echo = run_handing_over({TERCEL_PLUGIN_F32, 1, &two, x.data(), 8});
  EXPECT_NE(echo.data(), x.data());
  EXPECT_EQ(floats_of(echo), floats_of(x));
  EXPECT_EQ(releases, 2);
}

TEST_F(Plugin, OutputsAreChecked) {
  const int64_t three = 3;
  void* data = elements.data();
  EXPECT_REFUSAL(invalid_model, "as int32[2], but the model declares float32[2]",
                 run_handing_over({TERCEL_PLUGIN_I32, 1, &two, data, 8}));
  EXPECT_REFUSAL(invalid_model, "as float32[3]",
                 run_handing_over({TERCEL_PLUGIN_F32, 1, &three, data, 12}));
  EXPECT_REFUSAL(unsupported, "type number 14", run_handing_over({14, 1, &two, data, 8}));
  EXPECT_REFUSAL(unsupported, "without a shape",
                 run_handing_over({TERCEL_PLUGIN_F32, 1, nullptr, data, 8}));
  EXPECT_REFUSAL(unsupported, "it gave 4 bytes",
                 run_handing_over({TERCEL_PLUGIN_F32, 1, &two, data, 4}));
  EXPECT_REFUSAL(unsupported, "it gave 0 bytes",
                 run_handing_over({TERCEL_PLUGIN_F32, 1, &two, nullptr, 8}));
  EXPECT_EQ(releases, 6);

  const auto giving = [&](const std::vector<size_t>& indices) {
    run_with([&](const TercelPluginRun& run) {
      for (const size_t index : indices) run.hand_over(&run, index, &result, nullptr, nullptr);
    });
  };
  EXPECT_REFUSAL(unsupported, "mock cannot run the model: it gave no output \"y\"", giving({}));
  EXPECT_REFUSAL(unsupported, "it gave output \"y\" twice", giving({0, 0}));
  EXPECT_REFUSAL(unsupported, "it gave output 1, but there are 1", giving({1}));
}

TEST_F(Plugin, FailureKeepsItsCodeAndLeavesNoOutput) {
  on_run = [&](const TercelPluginRun& run, TercelPluginError& error) {
    run.output(&run, 0, TERCEL_PLUGIN_F32, 1, &two);
    std::ranges::fill(error.message, '\xff');  // without an end
    return TERCEL_PLUGIN_OUT_OF_MEMORY;
  };
  Array y;
  EXPECT_REFUSAL(out_of_memory, "mock cannot run the model: \\xff",
                 on_mock(load_bytes(negation())).run({&x, 1}, {&y, 1}));
  EXPECT_FALSE(y.has_value());
}

TEST_F(Plugin, GetsAPathOnlyToTheBytesThatWereLoaded) {
  const ScratchFolder folder;
  const Bytes file = model(input("x", float32, {"2"}) + node("Add", {"x", "w"}, {"y"}) +
                           output("y") + initializer("w", float32, {2}, external_data("data/w")));
  folder.write("data/w", "12345678");
  const Model loaded = load(folder.write("m.onnx", file));
  fs::path given;
  on_prepare = [&](const TercelPluginRequest& request) {
    given = request.model->path(request.model, 0);
    EXPECT_EQ(contents_of(given), file);
    EXPECT_EQ(contents_of(given.parent_path() / "data/w"), "12345678");
    return TERCEL_PLUGIN_OK;
  };
  on_mock(loaded);
  EXPECT_EQ(given, folder.path() / "m.onnx");

  folder.write("data/w", "87654321");
  on_mock(loaded);
  EXPECT_FALSE(fs::exists(given.parent_path()));

  on_prepare = [&](const TercelPluginRequest& request) {
    request.model->path(request.model, 0);
    fs::rename(folder.write("new", "abcdefgh"), folder.path() / "data/w");
    return TERCEL_PLUGIN_OK;
  };
  EXPECT_REFUSAL(invalid_model, "was replaced while it was read",
                 on_mock(load(folder.path() / "m.onnx")));
}

}  // namespace
}  // namespace tercel
