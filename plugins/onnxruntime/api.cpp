#include "onnxruntime/api.h"

#include <dlfcn.h>

#include "support/failure.h"

namespace tercel::plugin::ort {

std::string load(void* library) {
  struct Base {
    void* const* (*get_api)(uint32_t version);
    const char* (*get_version_string)();
  };
  constexpr uint32_t least_version = 22;

  auto* const get_base = reinterpret_cast<const Base* (*)()>(dlsym(library, "OrtGetApiBase"));
  if (get_base == nullptr)
    fail(TERCEL_PLUGIN_NO_DEVICE, "its library is not ONNX Runtime: it has no OrtGetApiBase");
  std::string version = get_base()->get_version_string();
  table = get_base()->get_api(least_version);
  if (table == nullptr)
    fail(TERCEL_PLUGIN_NO_DEVICE, "version {} is older than 1.{}", version, least_version);
  return version;
}

void raise(Status* status) {
  const Owned<Status> owned(status);
  std::string message = get_error_message(status);
  message.erase(message.find_last_not_of(" \n") + 1);
  throw std::runtime_error(message);
}

}  // namespace tercel::plugin::ort
