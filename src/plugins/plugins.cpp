#include "plugins/plugins.h"

#include "core/fail.h"

namespace tercel::plugins {

std::vector<std::string> names() { return {}; }

const Plugin& start(std::string_view name) {
  fail(ErrorCode::no_device, "there is no plug-in {:?}", name);
}

}  // namespace tercel::plugins
