#include "backends/cuda/driver.h"

#include <array>
#include <mutex>

#include "backends/cuda/compiler.h"
#include "backends/cuda/libraries/libraries.h"
#include "backends/cuda/queue.h"
#include "core/fail.h"

namespace tercel::cuda {
namespace {

int attribute(CUdevice device, CUdevice_attribute name) {
  int value = 0;
  api().device_attribute(&value, name, device);
  return value;
}

int architecture_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

gpu::Traits traits_of(CUdevice device) {
  size_t memory_bytes = 0;
  api().device_memory(&memory_bytes, device);
  return {.dialect = gpu::Dialect::cuda,
          .compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .local_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .memory_bytes = static_cast<int64_t>(memory_bytes)};
}

class CudaDriver final : public gpu::Driver {
 public:
  CudaDriver(CUdevice device, const std::vector<int>& majors)
      : traits_(traits_of(device)),
        compiler_(architecture_of(device), majors),
        identity_(describe(device) + '\n' + compiler_.identity()),
        context_(device),
        libraries_(context_, majors) {}

  gpu::Traits traits() const override { return traits_; }
  std::string compiler_identity() const override { return identity_; }

  gpu::Buffer allocate(int64_t bytes) override {
    const Current current(context_);
    CUdeviceptr memory = 0;
    const CUresult status = api().allocate.attempt(&memory, bytes);
    if (status != CUDA_SUCCESS)
      fail_with(status, fmt::format("allocating {} bytes", bytes).c_str());
    return {new gpu::Address{memory}, [context = context_](const gpu::Address* address) {
              const Current again(context);
              api().free.attempt(address->handle);
              delete address;
            }};
  }

  std::unique_ptr<gpu::Queue> make_queue() override {
    return std::make_unique<CudaQueue>(context_, lease_stream());
  }

  Built build(const std::string& source) override {
    std::string binary = compiler_.compile(source);
    return {kernel_in(binary), std::move(binary)};
  }

  std::unique_ptr<const gpu::Kernel> load(std::string_view binary) override {
    try {
      return kernel_in(std::string(binary));
    } catch (const Error&) {
      return nullptr;
    }
  }

  bool lower(gpu::PlanBuilder& builder, const Group& group) override {
    return libraries_.lower(builder, group);
  }

 private:
  std::unique_ptr<const gpu::Kernel> kernel_in(const std::string& binary) const {
    const Current current(context_);
    auto kernel = std::make_unique<CudaKernel>();
    CUmodule module = nullptr;
    api().load_module(&module, binary.c_str());
    kernel->module = context_.own(module, api().unload_module);
    api().get_function(&kernel->function, module, gpu::entry_point);
    return kernel;
  }

  // Streams outlive their queues. Pinning takes milliseconds, and a queue may go while the process
  // ends, when cuDNN no longer bears a call.
  std::shared_ptr<Stream> lease_stream() {
    const std::scoped_lock lock(mutex_);
    if (idle_streams_.empty()) {
      const Current current(context_);
      idle_streams_.push_back(std::make_unique<Stream>(context_));
    }
    Stream* stream = idle_streams_.back().release();
    idle_streams_.pop_back();
    return {stream, [this](Stream* returned) {
              const std::scoped_lock again(mutex_);
              idle_streams_.emplace_back(returned);
            }};
  }

  gpu::Traits traits_;
  Compiler compiler_;
  std::string identity_;
  Context context_;
  Libraries libraries_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
};

}  // namespace

std::string describe(CUdevice device) {
  std::array<char, 256> name{};
  api().device_name(name.data(), name.size() - 1, device);
  return fmt::format("{}, sm_{}", name.data(), architecture_of(device));
}

std::unique_ptr<gpu::Driver> start_driver(CUdevice device, std::vector<int> majors) {
  // CUDA 13's libraries have no code for what came before Turing.
  if (architecture_of(device) < 75) std::erase(majors, 13);
  return std::make_unique<CudaDriver>(device, majors);
}

}  // namespace tercel::cuda
