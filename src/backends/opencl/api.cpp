#include "backends/opencl/api.h"

#include "core/fail.h"

namespace tercel::opencl {

const Api& api() {
  static const Api* const loaded = new Api;
  return *loaded;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY ||
      status == CL_INVALID_BUFFER_SIZE) {
    fail(ErrorCode::out_of_memory, "OpenCL lacks the memory {} (error {})", action, status);
  }
  fail(ErrorCode::no_device, "OpenCL failed {} (error {})", action, status);
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return text_from([&](size_t size, void* data, size_t* needed) {
    return api().get_device_info(device, name, size, data, needed);
  });
}

}  // namespace tercel::opencl
