#include "graph/svg.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "core/fail.h"

namespace tercel {
namespace {

[[noreturn]] void fail_to(std::string_view action, int code) {
  fail(ErrorCode::bad_input, "cannot {}: {}", action, std::generic_category().message(code));
}

/// A file in memory. It stands in for a pipe, which would have to be fed and drained at once.
class Buffer {
 public:
  Buffer() {
    if (descriptor_ < 0) fail_to("make a temporary file", errno);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { close(descriptor_); }

  int descriptor() const { return descriptor_; }

  void fill(std::string_view text) const {
    if (pwrite(descriptor_, text.data(), text.size(), 0) != std::ssize(text)) {
      fail_to("write a temporary file", errno);
    }
  }

  std::string contents() const {
    std::string text(lseek(descriptor_, 0, SEEK_END), '\0');
    if (pread(descriptor_, text.data(), text.size(), 0) != std::ssize(text)) {
      fail_to("read a temporary file", errno);
    }
    return text;
  }

 private:
  int descriptor_ = memfd_create("graphviz", MFD_CLOEXEC);
};

pid_t start_dot(const Buffer& input, const Buffer& output, const Buffer& messages) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, messages.descriptor(), STDERR_FILENO);
  // Or it would hold a server's sockets open.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments = {program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int code = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(code != ENOENT,
          "SVG needs Graphviz's dot, which is not on PATH; install graphviz, or save a .dot file");
  if (code != 0) fail_to("start Graphviz's dot", code);
  return child;
}

int status_of(pid_t child, std::optional<std::chrono::seconds> limit) {
  const auto start = std::chrono::steady_clock::now();
  for (int status = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    const pid_t ended = waitpid(child, &status, limit ? WNOHANG : 0);
    if (ended < 0) fail_to("wait for Graphviz's dot", errno);
    if (ended == child) return status;
    if (std::chrono::steady_clock::now() - start > *limit) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      fail(ErrorCode::bad_input, "Graphviz's dot takes more than {} s over this graph",
           limit->count());
    }
  }
}

}  // namespace

std::string to_svg(std::string_view dot, std::optional<std::chrono::seconds> limit) {
  const Buffer input;
  const Buffer output;
  const Buffer messages;
  input.fill(dot);
  const int status = status_of(start_dot(input, output, messages), limit);
  const std::string message = messages.contents();
  require(status == 0, "Graphviz's dot failed: {}", message.substr(0, message.find('\n')));
  return output.contents();
}

}  // namespace tercel
