#pragma once

// The suites named OnCuda* run on the device that TERCEL_TEST_DEVICE names. CTest gives them the
// mock, and the script for a GPU machine the real thing.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>

#include "backends/case.h"
#include "backends/cuda/api/search.h"
#include "backends/gpu/backend.h"
#include "backends/gpu/devices.h"
#include "cuda/mock/controls.h"

namespace tercel::testing {

/// Sets a variable of the environment while it lasts.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

class OnCuda : public ::testing::Test {
 protected:
  void SetUp() override {
    const char* name = std::getenv("TERCEL_TEST_DEVICE");
    if (name == nullptr) GTEST_SKIP() << "TERCEL_TEST_DEVICE names no device";
    device = gpu::device_named(name);
    ASSERT_NE(device, nullptr);
    if (void* driver = dlopen(cuda::locate("libcuda.so.1").c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
      mock = static_cast<mock::Controls*>(dlsym(driver, "tercel_mock_controls"));
    }
  }

  std::shared_ptr<const Plan> plan_for(const Graph& graph, gpu::Precision precision = {}) const {
    return gpu::make_gpu_backend(*device, {.precision = precision, .as_gpu = true})->compile(graph);
  }

  gpu::Device* device = nullptr;
  mock::Controls* mock = nullptr;  ///< If the driver is the mock.
  Source s;
  /// Even the smallest layers go to the libraries, unless a test says otherwise.
  Variable least_flops{"TERCEL_CUDA_LIBRARY_FLOPS", "0"};
};

/// Such as "convert cublaslt elementwise".
std::string kernel_names(const Plan& plan);

/// Runs it once, and gives the outputs, which must agree with the reference.
std::vector<Array> checked_run(const Plan& plan, const Graph& graph, double tolerance = 1e-5);

/// Runs it three times, which is plainly, then captured, then replayed. All must give the same
/// bits, and agree with the reference.
void expect_right_and_steady(const Plan& plan, const Graph& graph, double tolerance = 1e-5);

}  // namespace tercel::testing
