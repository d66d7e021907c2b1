// The version, devices and backends.

#include "c_api/status.h"
#include "tercel/backends.h"

using namespace tercel;
using namespace tercel::c_api;

namespace {

std::vector<tercel_device_info> views_of(const std::vector<DeviceInfo>& devices) {
  std::vector<tercel_device_info> views;
  views.reserve(devices.size());
  for (const DeviceInfo& device : devices)
    views.push_back({device.name.c_str(), device.description.c_str()});
  return views;
}

}  // namespace

const char* tercel_version() { return TERCEL_VERSION; }

tercel_status tercel_list_devices(tercel_device_callback visit, void* user) {
  return guarded([&] {
    given(visit, "visit");
    const std::vector<DeviceInfo> started = devices();
    for (const tercel_device_info& device : views_of(started)) visit(user, &device);
  });
}

tercel_status tercel_list_backends(tercel_backend_callback visit, void* user) {
  return guarded([&] {
    given(visit, "visit");
    for (const BackendInfo& backend : backends()) {
      const std::vector<tercel_device_info> served = views_of(backend.devices);
      const tercel_backend_info info{backend.name.c_str(), backend.description.c_str(),
                                     served.size(), served.data()};
      visit(user, &info);
    }
  });
}

tercel_status tercel_list_failures(tercel_text_callback visit, void* user) {
  return guarded([&] {
    given(visit, "visit");
    for (const std::string& failure : device_failures()) visit(user, failure.c_str());
    for (const std::string& failure : backend_failures()) visit(user, failure.c_str());
  });
}

tercel_status tercel_add_backend(const char* path) {
  return guarded([&] { add_backend(given_text(path, "path")); });
}

tercel_status tercel_set_engine_library(const char* backend, const char* path) {
  return guarded(
      [&] { set_engine_library(given_text(backend, "backend"), given_text(path, "path")); });
}
