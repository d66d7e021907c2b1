#pragma once

// OpenCL 1.2, through the ICD loader.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "backends/gpu/library.h"

namespace tercel::opencl {

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is being declared
#define TERCEL_OPENCL_FUNCTION(member, name) \
  decltype(&(name)) member = library.find<decltype(name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

struct Api {
  gpu::Library library{{"libOpenCL.so.1"}, "Debian and Ubuntu have it in ocl-icd-libopencl1"};

  TERCEL_OPENCL_FUNCTION(get_platforms, clGetPlatformIDs);
  TERCEL_OPENCL_FUNCTION(get_platform_info, clGetPlatformInfo);
  TERCEL_OPENCL_FUNCTION(get_devices, clGetDeviceIDs);
  TERCEL_OPENCL_FUNCTION(get_device_info, clGetDeviceInfo);
  TERCEL_OPENCL_FUNCTION(create_context, clCreateContext);
  TERCEL_OPENCL_FUNCTION(release_context, clReleaseContext);
  TERCEL_OPENCL_FUNCTION(create_queue, clCreateCommandQueue);
  TERCEL_OPENCL_FUNCTION(release_queue, clReleaseCommandQueue);
  TERCEL_OPENCL_FUNCTION(create_buffer, clCreateBuffer);
  TERCEL_OPENCL_FUNCTION(release_buffer, clReleaseMemObject);
  TERCEL_OPENCL_FUNCTION(program_from_source, clCreateProgramWithSource);
  TERCEL_OPENCL_FUNCTION(program_from_binary, clCreateProgramWithBinary);
  TERCEL_OPENCL_FUNCTION(build_program, clBuildProgram);
  TERCEL_OPENCL_FUNCTION(get_build_info, clGetProgramBuildInfo);
  TERCEL_OPENCL_FUNCTION(get_program_info, clGetProgramInfo);
  TERCEL_OPENCL_FUNCTION(release_program, clReleaseProgram);
  TERCEL_OPENCL_FUNCTION(create_kernel, clCreateKernel);
  TERCEL_OPENCL_FUNCTION(set_argument, clSetKernelArg);
  TERCEL_OPENCL_FUNCTION(release_kernel, clReleaseKernel);
  TERCEL_OPENCL_FUNCTION(enqueue_kernel, clEnqueueNDRangeKernel);
  TERCEL_OPENCL_FUNCTION(enqueue_read, clEnqueueReadBuffer);
  TERCEL_OPENCL_FUNCTION(enqueue_write, clEnqueueWriteBuffer);
  TERCEL_OPENCL_FUNCTION(enqueue_copy, clEnqueueCopyBuffer);
  TERCEL_OPENCL_FUNCTION(finish, clFinish);
};

#undef TERCEL_OPENCL_FUNCTION

/// Throws `no_device` if the loader is missing.
const Api& api();

/// Throws unless `status` is success. `action` is what failed, such as "to launch a kernel".
void check(cl_int status, std::string_view action);

/// Owns an OpenCL object, given the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

/// The answer to a query of any length: `ask(size, data, size_needed)`.
template <class Ask>
std::string text_from(const Ask& ask) {
  size_t size = 0;
  check(ask(0, nullptr, &size), "to answer a query");
  std::string text(size, '\0');
  check(ask(size, text.data(), nullptr), "to answer a query");
  return text.substr(0, text.find('\0'));
}

std::string device_text(cl_device_id device, cl_device_info name);

template <class T>
T device_value(cl_device_id device, cl_device_info name) {
  T value{};
  check(api().get_device_info(device, name, sizeof value, &value, nullptr), "to answer a query");
  return value;
}

}  // namespace tercel::opencl
