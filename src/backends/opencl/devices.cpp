#include "backends/opencl/devices.h"

#include "backends/opencl/driver.h"
#include "core/fail.h"

namespace tercel::opencl {
namespace {

/// What `ask(count, handles, count_there_is)` lists. A driver with none answers with an error.
template <class Handle, class Ask>
std::vector<Handle> list_from(const Ask& ask) {
  cl_uint count = 0;
  if (ask(0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Handle> handles(count);
  check(ask(count, handles.data(), nullptr), "to list its devices");
  return handles;
}

}  // namespace

std::vector<gpu::Candidate> find_devices() {
  std::vector<gpu::Candidate> found;
  const std::vector platforms = list_from<cl_platform_id>(api().get_platforms);
  for (size_t p = 0; p < platforms.size(); ++p) {
    const std::string platform = text_from([&](size_t size, void* data, size_t* needed) {
      return api().get_platform_info(platforms[p], CL_PLATFORM_NAME, size, data, needed);
    });
    const std::vector devices =
        list_from<cl_device_id>([&](cl_uint count, cl_device_id* handles, cl_uint* total) {
          return api().get_devices(platforms[p], CL_DEVICE_TYPE_ALL, count, handles, total);
        });
    for (size_t d = 0; d < devices.size(); ++d) {
      cl_device_id device = devices[d];
      const auto type = device_value<cl_device_type>(device, CL_DEVICE_TYPE);
      const bool is_gpu = (type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)) == CL_DEVICE_TYPE_GPU;
      const std::string alias = fmt::format("opencl:{}.{}", p, d);
      found.push_back({fmt::format("opencl:{}", found.size()), alias,
                       fmt::format("{}, {} on {} ({})", device_text(device, CL_DEVICE_NAME),
                                   is_gpu ? "a GPU" : "not a GPU,", platform, alias),
                       is_gpu, [device] { return start_driver(device); }});
    }
  }
  if (found.empty()) {
    fail(ErrorCode::no_device,
         "libOpenCL.so.1 finds no driver with a device; install the GPU maker's, or "
         "pocl-opencl-icd to run on the processor");
  }
  return found;
}

}  // namespace tercel::opencl
