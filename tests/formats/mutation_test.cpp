#include <fmt/format.h>

#include <clocale>
#include <cstdlib>
#include <functional>
#include <random>

#include "backends/gpu/devices.h"
#include "core/text.h"
#include "support/memory_file.h"
#include "support/onnx_writer.h"
#include "tercel/error.h"
#include "tercel/fork.h"
#include "tercel/safetensors.h"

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

/// Gives `use` damaged copies of a file. Some must get through, or the damage tests little but the
/// framing, and the others must be refused in plain text.
void try_damaged(const Bytes& original, int trials, const std::function<void(const Bytes&)>& use) {
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < trials; ++trial) {
    try {
      use(mutated(original, random));
      ++accepted;
    } catch (const Error& error) {
      ASSERT_TRUE(is_utf8(error.what())) << trial;
    }
  }
  EXPECT_GT(accepted, trials / 100);
  EXPECT_LT(accepted, trials);
}

TEST(Mutation, ADamagedModelRunsOrIsRefusedInPlainText) {
  const NamedArrays inputs{{"x", Array::zeros(DType::f32, {1, 1, 3, 3})}};
  try_damaged(small_model(), 20'000, [&](const Bytes& bytes) {
    const Model model = load_bytes(bytes);
    EXPECT_TRUE(is_utf8(model.to_dot().c_str()));
    model.prepare({.threads = 1}).run(inputs);
  });
}

TEST(Mutation, DamagedSafetensorsAreReadOrRefused) {
  const Bytes header = R"({"__metadata__":{"k":"v"},)"
                       R"("a":{"dtype":"F32","shape":[2,1],"data_offsets":[0,8]},)"
                       R"("b":{"dtype":"BOOL","shape":[3],"data_offsets":[8,11]}})";
  const Bytes length = static_cast<char>(header.size()) + Bytes(7, '\0');
  try_damaged(length + header + Bytes(11, '\1'), 3'000, [&](const Bytes& bytes) {
    EXPECT_EQ(load_safetensors(memory_file(bytes)).tensors.size(), 2);
  });
}

/// Each gets a checksum that fits, which would otherwise give all damage away.
TEST(Mutation, ADamagedForkTableOfOpenClIsReadOrRefusedWhole) {
  const gpu::Device& device = *gpu::device_named("opencl");
  const Bytes table = fmt::format("Tercel's fork table, version 1\n{:032}\t{}\t{}\t{}\n", 1,
                                  device.name(), device.description(), "cpu\t1e-05\t0.25\tsin");
  clear_fork_table();
  try_damaged(table, 3'000, [&](const Bytes& bytes) {
    const Bytes checksum = in_hex(Fingerprint::of_bytes(std::as_bytes(std::span(bytes))));
    EXPECT_TRUE(fork_table().empty());
    load_fork_table(memory_file(bytes + checksum + '\n'));
    for (const ForkEntry& entry : fork_table()) {
      EXPECT_EQ(entry.device, device.name());
      EXPECT_TRUE(is_utf8(entry.operation.c_str()));
    }
    clear_fork_table();
  });
}

TEST(Mutation, EveryTruncationIsRefused) {
  const Bytes whole = small_model();
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(load_bytes(whole.substr(0, size)), Error) << size;
  }
}

}  // namespace
}  // namespace tercel::onnx_writer
