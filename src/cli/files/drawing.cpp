#include "cli/files/drawing.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/fail.h"

namespace tercel::cli {
namespace {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail_to(std::string_view action, int code) {
  fail(ErrorCode::bad_input, "cannot {}: {}", action, std::generic_category().message(code));
}

/// Takes over `file`, which was just opened, and leaves it at its start with `text` in it.
Stream filled(std::FILE* file, std::string_view text, const std::string& name) {
  Stream stream(file, std::fclose);
  if (!stream || std::fwrite(text.data(), 1, text.size(), file) != text.size() ||
      std::fflush(file) != 0) {
    fail_to("write " + name, errno);
  }
  lseek(fileno(file), 0, SEEK_SET);
  return stream;
}

Stream temporary_file(std::string_view text = "") {
  return filled(std::tmpfile(), text, "a temporary file");
}

std::string contents_of(const Stream& stream) {
  const int descriptor = fileno(stream.get());
  std::string text(lseek(descriptor, 0, SEEK_END), '\0');
  if (pread(descriptor, text.data(), text.size(), 0) != std::ssize(text)) {
    fail_to("read a temporary file", errno);
  }
  return text;
}

/// Files stand in for pipes, which would have to be fed and drained at once.
std::string to_svg(const std::string& dot) {
  const Stream input = temporary_file(dot);
  const Stream output = temporary_file();
  const Stream messages = temporary_file();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(input.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output.get()), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(messages.get()), STDERR_FILENO);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments = {program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int code = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  require(code != ENOENT,
          "SVG needs Graphviz's dot, which is not on PATH; install graphviz, or save a .dot file");
  if (code != 0) fail_to("start Graphviz's dot", code);

  int status = 0;
  if (waitpid(child, &status, 0) < 0) fail_to("wait for Graphviz's dot", errno);
  const std::string message = contents_of(messages);
  require(status == 0, "Graphviz's dot failed: {}", message.substr(0, message.find('\n')));
  return contents_of(output);
}

}  // namespace

void save_drawing(const std::filesystem::path& path, const std::string& dot) {
  const bool svg = path.extension() == ".svg";
  require(svg || path.extension() == ".dot", "a graph is saved as .dot or .svg, not as {}",
          path.string());
  const std::string text = svg ? to_svg(dot) : dot;
  filled(std::fopen(path.c_str(), "we"), text, path.string());
}

}  // namespace tercel::cli
