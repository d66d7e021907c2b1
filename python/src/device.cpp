#include "tercel/device.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "values.h"

namespace tercel::python {

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo", nb::is_final(), "A device that models can run on.")
      .def_ro("name", &DeviceInfo::name, "What `Model.prepare` takes, such as \"cpu\".")
      .def_ro("description", &DeviceInfo::description, "The hardware, and how Tercel drives it.")
      .def("__str__", [](const DeviceInfo& device) { return device.name; })
      .def("__repr__", [](const DeviceInfo& device) {
        return fmt::format("<tercel.DeviceInfo {}: {}>", device.name, device.description);
      });

  module.def(
      "devices", [] { return without_gil(devices); },
      "The devices that really start on this machine.");
  module.def(
      "device_failures", [] { return without_gil(device_failures); },
      "Why each other device, or a whole driver, does not start.");
  module.def(
      "best_device", [] { return without_gil(best_device); },
      "What \"auto\" stands for: a CUDA device, or else a real OpenCL GPU, or else the CPU.");
  module.def(
      "first_cuda_device", [] { return without_gil(first_cuda_device); },
      "The first CUDA device that starts, or None.");
  module.def("is_cuda_built_in", is_cuda_built_in,
             "Whether this build can use CUDA where its driver and libraries are installed.");
}

}  // namespace tercel::python
