#include "tercel/device.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "tercel/backends.h"
#include "tercel/fork.h"
#include "values.h"

namespace tercel::python {

namespace {

using namespace nb::literals;

constexpr const char* fork_doc = R"(What `modes(fork=True)` and `prepare(fork=True)` have measured.

There is an entry for each operation or fused group, size, and place where its operands lay. The
other side's time includes the copies there and back.)";

constexpr const char* load_doc = R"(Adds a saved table's entries, in place of any for the same work.

It raises if the file is damaged, is no such table, or was measured on another GPU.)";

nb::list fork_entries() {
  nb::list entries;
  for (const ForkEntry& entry : fork_table()) {
    entries.append(python::record("operation"_a = entry.operation, "device"_a = entry.device,
                                  "operands_on"_a = entry.starts_on_device ? entry.device : "cpu",
                                  "cpu_seconds"_a = entry.cpu_seconds,
                                  "device_seconds"_a = entry.device_seconds,
                                  "winner"_a = entry.winner()));
  }
  return entries;
}

template <void (*Use)(const std::filesystem::path&)>
void with_path(nb::handle path) {
  without_gil([file = as_path(path)] { Use(file); });
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("fork_table", fork_entries, fork_doc);
  module.def("clear_fork_table", clear_fork_table, "Forgets all that has been measured.");
  module.def("save_fork_table", with_path<save_fork_table>, "path"_a, "Writes the table as text.");
  module.def("load_fork_table", with_path<load_fork_table>, "path"_a, load_doc);

  nb::class_<DeviceInfo>(module, "DeviceInfo", nb::is_final(), "A device that models can run on.")
      .def_ro("name", &DeviceInfo::name, "What `Model.prepare` takes, such as \"cpu\".")
      .def_ro("description", &DeviceInfo::description, "The hardware, and how Tercel drives it.")
      .def("__str__", [](const DeviceInfo& device) { return device.name; })
      .def("__repr__", [](const DeviceInfo& device) {
        return fmt::format("<tercel.DeviceInfo {}: {}>", device.name, device.description);
      });

  nb::class_<BackendInfo>(module, "BackendInfo", nb::is_final(), "An engine that runs models.")
      .def_ro("name", &BackendInfo::name, "What `Model.prepare` takes, such as \"native\".")
      .def_ro("description", &BackendInfo::description, "Such as the engine and its version.")
      .def_ro("devices", &BackendInfo::devices, "Those that it serves here.")
      .def("__str__", [](const BackendInfo& backend) { return backend.name; })
      .def("__repr__", [](const BackendInfo& backend) {
        return fmt::format("<tercel.BackendInfo {}: {}>", backend.name, backend.description);
      });

  module.def(
      "backends", [] { return without_gil(backends); },
      "The backends that really start on this machine, in the order in which they are tried.");
  module.def(
      "backend_failures", [] { return without_gil(backend_failures); },
      "Why each other backend does not start.");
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
