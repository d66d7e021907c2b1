#include <nanobind/stl/string.h>

#include "bindings.h"
#include "gil.h"
#include "tercel/backends.h"
#include "values.h"

namespace tercel::python {

namespace {

using namespace nb::literals;

constexpr const char* library_doc = R"(Says where the library of a plug-in's engine is.

`library` is the file or its folder. Call this before that plug-in starts. It is not needed for an
engine whose Python package is installed.)";

/// So that an engine is found wherever `import` would find it, without being imported.
void add_package_folders() {
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    if (!nb::isinstance<nb::str>(entry)) continue;
    if (const std::filesystem::path folder = as_path(entry); folder.is_absolute())
      add_package_folder(folder);
  }
}

}  // namespace

void bind_plugins(nb::module_& module) {
  add_package_folders();
  module.def(
      "add_backend",
      [](nb::handle plugin) {
        return without_gil([file = as_path(plugin)] { return add_backend(file); });
      },
      "plugin"_a, "Loads a plug-in from its file, and gives the name of its backend.");
  module.def(
      "set_engine_library",
      [](const std::string& backend, nb::handle library) {
        without_gil([&, file = as_path(library)] { set_engine_library(backend, file); });
      },
      "backend"_a, "library"_a, library_doc);
}

}  // namespace tercel::python
