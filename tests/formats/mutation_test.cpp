#include <clocale>
#include <cstdlib>
#include <random>

#include "support/onnx_writer.h"
#include "tercel/error.h"

namespace tercel::onnx_writer {
namespace {

Bytes small_model() {
  const Bytes pads = attribute("pads", 7, packed_field(8, {1, 1, 1, 1}));
  const Bytes kernel = attribute("kernel_shape", 7, packed_field(8, {2, 2}));
  return model(input("x", float32, {"batch", "1", "3", "3"}) + weight("w", {2, 1, 1, 1}, {1, -1}) +
               input("w", float32, {"2", "1", "1", "1"}) +
               initializer("s", int64, {2}, packed_field(7, {2, -1})) +
               initializer("i", int64, {1}, packed_field(7, {1})) +
               node("Conv", {"x", "w"}, {"a"}, pads) + node("MaxPool", {"a"}, {"b"}, kernel) +
               node("Reshape", {"b", "s"}, {"c"}) + node("Transpose", {"c"}, {"d"}) +
               node("MatMul", {"c", "d"}, {"e"}) + node("Gather", {"e", "i"}, {"f"}) +
               node("Softmax", {"f"}, {"y"}, attribute("axis", 2, integer_field(3, 1))) +
               output("y", float32));
}

Bytes mutated(Bytes bytes, std::mt19937& random) {
  for (auto changes = 1 + random() % 2; changes > 0; --changes) {
    const size_t at = random() % bytes.size();
    switch (random() % 8) {
      case 0: bytes.erase(at, 1); break;
      case 1: bytes.insert(at, 1, static_cast<char>(random())); break;
      case 2:
      case 3: bytes[at] = static_cast<char>(random()); break;
      case 4:
      case 5: bytes[at] = static_cast<char>(random() % 12); break;
      default: bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
    }
  }
  return bytes;
}

bool is_utf8(const char* text) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous = uselocale(utf8);
  const bool valid = std::mbstowcs(nullptr, text, 0) != static_cast<size_t>(-1);
  uselocale(previous);
  return valid;
}

TEST(Mutation, ADamagedModelRunsOrIsRefusedInPlainText) {
  const Bytes original = small_model();
  const NamedArrays inputs{{"x", Array::zeros(DType::f32, {1, 1, 3, 3})}};
  std::mt19937 random(1);
  int runs = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    try {
      const Model model = load_bytes(mutated(original, random));
      ASSERT_TRUE(is_utf8(model.to_dot().c_str())) << trial;
      model.prepare({.threads = 1}).run(inputs);
      ++runs;
    } catch (const Error& error) {
      ASSERT_TRUE(is_utf8(error.what())) << trial;
    }
  }
  EXPECT_GT(runs, 200);  // or the mutations test little but the framing
}

TEST(Mutation, EveryTruncationIsRefused) {
  const Bytes whole = small_model();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_bytes(whole.substr(0, size)), Error) << size;
  }
}

}  // namespace
}  // namespace tercel::onnx_writer
