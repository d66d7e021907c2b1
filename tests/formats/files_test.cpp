#include <atomic>
#include <thread>

#include "support/onnx_writer.h"
#include "support/refusals.h"
#include "support/scratch_folder.h"
#include "support/sessions.h"

namespace tercel::onnx_writer {
namespace {

namespace fs = std::filesystem;

constexpr int64_t large = 1'100'000;  // floats, which is enough to stay in the file

/// A model that gives one element of the weight "w".
Bytes look_up(const Bytes& weight) {
  return model(weight + input("i", int64, {"1"}) + node("Gather", {"w", "i"}, {"y"}) + output("y"));
}

Bytes filled(int64_t size, float value) {
  return look_up(weight("w", {size}, std::vector<float>(size, value)));
}

Bytes external(const std::string& location, int64_t size = 2, const std::string& offset = "0") {
  return look_up(initializer("w", float32, {size}, external_data(location, offset)));
}

template <class ModelOrSession>
double element(const ModelOrSession& runnable, int64_t index = 1) {
  return first_output(runnable, {{"i", integer_list({index})}}).at(0);
}

class Files : public testing::Test {
 protected:
  Model load_file(const Bytes& contents) const {
    return load(folder.write("model.onnx", contents));
  }

  ScratchFolder folder;
};

TEST_F(Files, SaysWhatAFileIsIfItIsNoModel) {
  const Bytes whole = filled(100, 1);
  for (const auto& file : std::vector<std::pair<Bytes, std::string>>{
           {"", "model.onnx is not a model that Tercel reads: it is empty"},
           {"<!DOCTYPE html>\n<html>", R"(text that begins "<!DOCTYPE html>\n<html>")"},
           {":: notes", "text"},
           {"version https://git-lfs.github.com/spec/v1\noid sha256:", "Git LFS pointer"},
           {"PK\x03\x04\x14", "zip archive"},
           {Bytes("\x08\0\0\0TFL3", 8), "TFLite"},
           {"PK\x03\x04" + Bytes(26, ' ') + "metadata.json", "a Keras file"},
           {"\x01\x02\xff", R"(3 bytes of an unknown kind that begin "\x01\x02\xff")"},
           {whole.substr(0, whole.size() / 2), "truncated download"}}) {
    EXPECT_REFUSAL(invalid_model, file.second, load_file(file.first));
  }
  EXPECT_REFUSAL(bad_input, R"(absent\xff: No such file)", load(folder.path() / "absent\xff"));
}

TEST_F(Files, LoadsTheOneModelInAFolder) {
  EXPECT_REFUSAL(bad_input, "a folder with no model", load(folder.path()));
  folder.write("a.onnx", filled(2, 5));
  EXPECT_EQ(element(load(folder.path())), 5);
  folder.write("b.onnx", filled(2, 6));
  EXPECT_REFUSAL(bad_input, "a.onnx, b.onnx", load(folder.path()));
}

TEST_F(Files, TakesAListOnlyOfAFormatThatHasSeveralFiles) {
  const std::filesystem::path path = folder.write("model", filled(2, 5));
  EXPECT_EQ(element(load({path}, {.encoding = Encoding::onnx})), 5);
  EXPECT_REFUSAL(bad_input, "one file, but the list has 2 entries", load({path, path}));
}

TEST_F(Files, ASmallModelOwesNothingToItsFile) {
  const Model model = load_file(filled(10'000, 5));
  folder.write("model.onnx", "");
  EXPECT_EQ(element(model), 5);
}

TEST_F(Files, AModelOwesNothingToItsBuffer) {
  Bytes buffer = filled(large, 5);
  const Model model = load_bytes(buffer);
  std::ranges::fill(buffer, '\0');
  EXPECT_EQ(element(model), 5);
}

TEST_F(Files, ALargeModelOutlivesTheDeletionOfItsFile) {
  const Model model = load_file(filled(large, 5));
  fs::remove(folder.path() / "model.onnx");
  folder.write("model.onnx", filled(large, 6));
  EXPECT_EQ(element(model), 5);
}

TEST_F(Files, OverwritingALargeModelNeverChangesItsResults) {
  const Model unplanned = load_file(filled(large, 5));
  const Session planned = load(folder.path()).prepare();
  EXPECT_EQ(element(planned), 5);
  folder.write("model.onnx", filled(large / 2, 6));
  EXPECT_EQ(element(planned), 5);
  EXPECT_REFUSAL(invalid_model, "was overwritten", element(unplanned));
}

TEST_F(Files, AFileThatIsRewrittenWhileItLoadsGivesOneVersionOrAnError) {
  // Parsing these takes long enough for the file to shrink under it.
  Bytes padding;
  for (int i = 0; i < 3000; ++i)
    padding += weight(std::to_string(i), {100}, std::vector<float>(100));
  const Bytes file = look_up(padding + weight("w", {2}, {5, 5}));
  folder.write("model.onnx", file);
  std::atomic<bool> is_writing = true;
  const std::jthread writer([&] {
    for (int round = 0; round < 100; ++round) {
      std::this_thread::sleep_for(std::chrono::microseconds(30 * round));
      folder.write("model.onnx", file);
    }
    is_writing = false;
  });
  while (is_writing) {
    try {
      EXPECT_EQ(element(load(folder.path() / "model.onnx")), 5);
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::invalid_model) << error.what();
    }
  }
}

TEST_F(Files, BooleansThatStayInTheFileAreNormalised) {
  const Bytes flags =
      initializer("w", boolean, {4 * large}, bytes_field(9, Bytes(4 * large, '\7')));
  const Session session = load_file(look_up(flags)).prepare();
  EXPECT_EQ(*session.run({{"i", integer_list({1})}})[0].second.data(), std::byte{1});
}

TEST_F(Files, ReadsExternalData) {
  folder.write("data/small", "?" + raw<float>({1, 2}));
  EXPECT_EQ(element(load_file(external("data/small", 2, "1"))), 2);
  folder.write("large", "???" + raw(std::vector<float>(large, 7)));
  EXPECT_EQ(element(load_file(external("./large", large, "3")), large - 1), 7);
}

TEST_F(Files, RefusesExternalDataThatIsNotThere) {
  folder.write("data", raw<float>({1, 2}));
  EXPECT_REFUSAL(invalid_model, "absent: No such file", load_file(external("absent")));
  EXPECT_REFUSAL(invalid_model, "has 8 bytes, too few", load_file(external("data", 2, "4")));
  EXPECT_REFUSAL(invalid_model, "too few", load_file(external("data", 1LL << 40)));
  EXPECT_REFUSAL(invalid_model, R"(offset is "-4")", load_file(external("data", 2, "-4")));
  EXPECT_REFUSAL(unsupported, "load the model from its path", load_bytes(external("data")));
}

TEST_F(Files, RefusesExternalDataOutsideTheFolder) {
  const fs::path outside = folder.write("inner-sibling/data", raw<float>({1, 2}));
  const auto load_with = [&](const std::string& location) {
    load(folder.write("inner/model.onnx", external(location)));
  };
  EXPECT_REFUSAL(invalid_model, "not a path inside", load_with(outside));
  EXPECT_REFUSAL(invalid_model, "not a path inside", load_with("a/../../inner-sibling/data"));
  EXPECT_REFUSAL(invalid_model, "not a path inside", load_with(""));
  fs::create_symlink(outside, folder.path() / "inner/link");
  EXPECT_REFUSAL(invalid_model, "a link that leaves", load_with("link"));
}

TEST_F(Files, FollowsTheLinksOfTheHuggingFaceCache) {
  folder.write("blobs/1", external("model.onnx_data"));
  folder.write("blobs/2", raw<float>({1, 2}));
  const fs::path snapshot = folder.path() / "snapshots/main";
  fs::create_directories(snapshot);
  fs::create_symlink("../../blobs/1", snapshot / "model.onnx");
  fs::create_symlink("../../blobs/2", snapshot / "model.onnx_data");
  EXPECT_EQ(element(load(snapshot)), 2);
}

}  // namespace
}  // namespace tercel::onnx_writer
