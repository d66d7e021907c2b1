#include "backends/gpu/library.h"

#include <dlfcn.h>

#include "core/fail.h"

namespace tercel::gpu {

Library::Library(std::initializer_list<std::string> files, std::string_view advice) {
  std::string first_reason;
  for (const std::string& file : files) {
    file_ = file;
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_reason.empty()) first_reason = dlerror();
  }
  fail(ErrorCode::no_device, "{}; {}", first_reason, advice);
}

void* Library::symbol(const char* name) const {
  void* found = dlsym(handle_, name);
  if (found == nullptr) fail(ErrorCode::no_device, "{} is too old: it has no {}", file_, name);
  return found;
}

}  // namespace tercel::gpu
