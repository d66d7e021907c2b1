// Arrays on a device, at a session's doors.

#include "tercel/device.h"

#include <gtest/gtest.h>

#include "support/refusals.h"
#include "tercel/creation.h"
#include "tercel/functions.h"
#include "tercel/model.h"

namespace tercel {
namespace {

Array on_gpu(const std::vector<float>& values) {
  return to_device(Array::of<float>({std::ssize(values)}, values), "opencl");
}

Session doubler() {
  const Tensor x = placeholder(DType::f32, {2});
  return Model({{"x", x}}, {{"y", x + x}}).prepare({.device = "opencl"});
}

TEST(DeviceArrays, OutputsAreOnTheDeviceIfAnInputIs) {
  const Array x = on_gpu({1, 2});
  const Array y = doubler().run({{"x", x}})[0].second;
  EXPECT_EQ(y.device(), find_device("opencl").name);
  EXPECT_EQ(y.to_doubles(), (std::vector<double>{2, 4}));
  EXPECT_EQ(doubler().run({{"x", x.on_host()}})[0].second.device(), "cpu");
}

TEST(DeviceArrays, ARunWritesIntoTheCallersButNotOverItsInput) {
  const Array y = on_gpu({0, 0});
  std::vector outputs{y};
  doubler().run(std::vector{on_gpu({1, 2})}, outputs);
  EXPECT_EQ(y.to_doubles(), (std::vector<double>{2, 4}));
  EXPECT_REFUSAL(bad_input, "overlaps", doubler().run(std::vector{y}, outputs));
}

TEST(DeviceArrays, ATensorGivesUpItsElementsOnlyIfNothingElseReachesThem) {
  const Tensor x = adopt(on_gpu({1, 2}), "opencl");
  const DeviceMemory* own = room_to_replace(x).device_memory();
  const Array held = room_to_replace(x);
  EXPECT_EQ(held.device_memory(), own);
  EXPECT_EQ(held.to_doubles(), (std::vector<double>{1, 2}));
  EXPECT_NE(room_to_replace(x).device_memory(), own);
}

}  // namespace
}  // namespace tercel
