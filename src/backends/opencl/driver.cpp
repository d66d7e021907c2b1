#include "backends/opencl/driver.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "core/fail.h"

namespace tercel::opencl {
namespace {

using gpu::Address;

cl_mem buffer_at(Address address) { return std::bit_cast<cl_mem>(address.handle); }

class OpenClKernel final : public gpu::Kernel {
 public:
  explicit OpenClKernel(cl_program program) {
    cl_int status = CL_SUCCESS;
    handle_.reset(api().create_kernel(program, gpu::entry_point, &status));
    check(status, "to create a kernel");
  }

  void enqueue(cl_command_queue queue, gpu::Grid grid, std::span<const Address> buffers,
               std::span<const gpu::Scalar> scalars) const {
    const std::scoped_lock lock(mutex_);  // the arguments are part of the kernel object
    cl_uint position = 0;
    const auto pass = [&](size_t size, const void* value) {
      check(api().set_argument(handle_.get(), position++, size, value), "to take an argument");
    };
    for (const Address& address : buffers) {
      pass(sizeof(cl_mem), &address.handle);
      pass(sizeof address.offset, &address.offset);
    }
    for (const gpu::Scalar& scalar : scalars) pass(scalar.bytes, &scalar.bits);
    const size_t items = grid.items;
    const size_t all = grid.groups * items;
    check(api().enqueue_kernel(queue, handle_.get(), 1, nullptr, &all, &items, 0, nullptr, nullptr),
          "to launch a kernel");
  }

 private:
  Owned<cl_kernel> handle_{nullptr, api().release_kernel};
  mutable std::mutex mutex_;
};

class OpenClQueue final : public gpu::Queue {
 public:
  OpenClQueue(cl_context context, cl_device_id device) {
    cl_int status = CL_SUCCESS;
    handle_.reset(api().create_queue(context, device, 0, &status));
    check(status, "to create a queue");
  }

  void write(Address to, std::span<const std::byte> from) override {
    check(api().enqueue_write(handle_.get(), buffer_at(to), CL_FALSE, to.offset, from.size(),
                              from.data(), 0, nullptr, nullptr),
          "to write to the device");
  }

  void read(Address from, std::span<std::byte> to) override {
    check(api().enqueue_read(handle_.get(), buffer_at(from), CL_FALSE, from.offset, to.size(),
                             to.data(), 0, nullptr, nullptr),
          "to read from the device");
  }

  void copy(Address from, Address to, int64_t bytes) override {
    check(api().enqueue_copy(handle_.get(), buffer_at(from), buffer_at(to), from.offset, to.offset,
                             bytes, 0, nullptr, nullptr),
          "to copy on the device");
  }

  void launch(const gpu::Kernel& kernel, gpu::Grid grid, std::span<const Address> buffers,
              std::span<const gpu::Scalar> scalars) override {
    static_cast<const OpenClKernel&>(kernel).enqueue(handle_.get(), grid, buffers, scalars);
  }

  void finish() override { check(api().finish(handle_.get()), "to finish its work"); }

 private:
  Owned<cl_command_queue> handle_{nullptr, api().release_queue};
};

gpu::Traits traits_of(cl_device_id device) {
  const auto most_items = device_value<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  const auto number = [&](cl_device_info name) {
    return static_cast<int>(device_value<cl_uint>(device, name));
  };
  const auto bytes = [&](cl_device_info name) {
    return static_cast<int64_t>(device_value<cl_ulong>(device, name));
  };
  return {
      .dialect = gpu::Dialect::opencl,
      // A simulator claims to be of every type, and is best asked for what a GPU gets.
      .is_processor = (device_value<cl_device_type>(device, CL_DEVICE_TYPE) &
                       (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_CPU,
      .shares_host_memory = number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0,
      .has_f64 = device_text(device, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
      .compute_units = number(CL_DEVICE_MAX_COMPUTE_UNITS),
      .group_items = static_cast<int>(std::bit_floor(std::min<size_t>(most_items, 256))),
      .vector_floats = number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT),
      .local_bytes = bytes(CL_DEVICE_LOCAL_MEM_SIZE),
      .memory_bytes = bytes(CL_DEVICE_GLOBAL_MEM_SIZE)};
}

class OpenClDriver final : public gpu::Driver {
 public:
  explicit OpenClDriver(cl_device_id device) : device_(device), traits_(traits_of(device)) {
    if (device_value<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
      fail(ErrorCode::no_device, "it is big-endian");
    }
    const auto arithmetic = device_value<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
    if ((arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
      options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    }
    cl_int status = CL_SUCCESS;
    context_.reset(api().create_context(nullptr, 1, &device, nullptr, nullptr, &status));
    check(status, "to create a context");
  }

  gpu::Traits traits() const override { return traits_; }

  std::string compiler_identity() const override {
    return fmt::format("{}\n{}\n{}\n{}", device_text(device_, CL_DEVICE_NAME),
                       device_text(device_, CL_DEVICE_VERSION),
                       device_text(device_, CL_DRIVER_VERSION), options_);
  }

  gpu::Buffer allocate(int64_t bytes) override {
    return make_buffer(CL_MEM_READ_WRITE, bytes, nullptr);
  }

  gpu::Buffer wrap(std::span<std::byte> bytes, bool writes) override {
    return make_buffer(CL_MEM_USE_HOST_PTR | (writes ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY),
                       std::ssize(bytes), bytes.data());
  }

  std::unique_ptr<gpu::Queue> make_queue() override {
    return std::make_unique<OpenClQueue>(context_.get(), device_);
  }

  Built build(const std::string& source) override {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    const Owned<cl_program> program(
        api().program_from_source(context_.get(), 1, &text, nullptr, &status),
        api().release_program);
    check(status, "to take a kernel's source");
    if (link(program.get()) != CL_SUCCESS) {
      fail(ErrorCode::unsupported, "OpenCL cannot compile a kernel: {}",
           text_from([&](size_t size, void* data, size_t* needed) {
             return api().get_build_info(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, data,
                                         needed);
           }));
    }
    return {std::make_unique<OpenClKernel>(program.get()), binary_of(program.get())};
  }

  std::unique_ptr<const gpu::Kernel> load(std::string_view binary) override {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const Owned<cl_program> program(
        api().program_from_binary(context_.get(), 1, &device_, &size, &bytes, nullptr, nullptr),
        api().release_program);
    if (!program || link(program.get()) != CL_SUCCESS) return nullptr;
    return std::make_unique<OpenClKernel>(program.get());
  }

 private:
  gpu::Buffer make_buffer(cl_mem_flags flags, int64_t bytes, void* host) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api().create_buffer(context_.get(), flags, bytes, host, &status);
    if (status != CL_SUCCESS) check(status, fmt::format("to make a buffer of {} bytes", bytes));
    return {new Address{std::bit_cast<uint64_t>(buffer)}, [](const Address* address) {
              api().release_buffer(buffer_at(*address));
              delete address;
            }};
  }

  cl_int link(cl_program program) const {
    return api().build_program(program, 1, &device_, options_.c_str(), nullptr, nullptr);
  }

  static std::string binary_of(cl_program program) {
    size_t size = 0;
    check(api().get_program_info(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
          "to give a kernel's binary");
    std::string binary(size, '\0');
    char* bytes = binary.data();
    check(api().get_program_info(program, CL_PROGRAM_BINARIES, sizeof bytes,
                                 static_cast<void*>(&bytes), nullptr),
          "to give a kernel's binary");
    return binary;
  }

  cl_device_id device_;
  gpu::Traits traits_;
  std::string options_ = "-cl-std=CL1.2 -w";
  Owned<cl_context> context_{nullptr, api().release_context};
};

}  // namespace

std::unique_ptr<gpu::Driver> start_driver(cl_device_id device) {
  return std::make_unique<OpenClDriver>(device);
}

}  // namespace tercel::opencl
