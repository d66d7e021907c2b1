#include "cli/serve.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/fail.h"

namespace tercel::cli {

void become_server(char** arguments) {
  std::string program =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("tercel-serve");
  arguments[0] = program.data();
  execv(program.c_str(), arguments);
  const std::error_code error(errno, std::generic_category());
  fail(ErrorCode::unsupported, "cannot start {}: {}; `make server` builds it", program,
       error.message());
}

}  // namespace tercel::cli
