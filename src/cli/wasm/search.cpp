#include <dlfcn.h>
#include <sys/utsname.h>

#include <cstdlib>

#include "cli/wasm/wasmtime.h"
#include "core/folders.h"

namespace tercel::cli {
namespace {

namespace fs = std::filesystem;

Folders folders_to_search() {
  Folders folders = package_folders();
  // `pip install --target` puts packages in a folder of any name.
  if (Dl_info library; dladdr(wasi_nn::imports().data(), &library) != 0) {
    const fs::path package = fs::path(library.dli_fname).parent_path();
    if (std::error_code unreadable; fs::exists(package / "__init__.py", unreadable))
      folders.insert(folders.begin(), package.parent_path());
  }
#ifdef TERCEL_VENV
  add_matches(folders, TERCEL_VENV "/lib", "site-packages");
#endif
  return folders;
}

}  // namespace

fs::path locate_wasmtime() {
  if (const char* chosen = std::getenv("TERCEL_WASMTIME"); chosen != nullptr && *chosen != '\0')
    return chosen;
  utsname system{};
  uname(&system);
  for (const fs::path& packages : folders_to_search()) {
    fs::path file =
        packages / "wasmtime" / (std::string("linux-") + system.machine) / "_libwasmtime.so";
    if (std::error_code unreadable; fs::exists(file, unreadable)) return file;
  }
  return "libwasmtime.so";
}

}  // namespace tercel::cli
