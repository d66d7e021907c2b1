#include "core/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/fail.h"

namespace tercel {

Replacement::Replacement(const std::filesystem::path& path) : path_(path) {
  // It is the target of a link that is replaced.
  std::error_code missing;
  if (auto target = std::filesystem::canonical(path, missing); !missing) path_ = std::move(target);
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  require(!exists || S_ISREG(old.st_mode), "cannot write {}: it is not a regular file",
          path.string());
  draft_ = path_.parent_path() / fmt::format(".tercel-{}-{:x}", getpid(), std::random_device()());
  const mode_t permissions = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions);
  expect(descriptor_ >= 0);
  if (exists) fchmod(descriptor_, permissions);  // gives back what the umask took
}

Replacement::~Replacement() {
  close(descriptor_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void Replacement::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    expect(count > 0);
    bytes = bytes.subspan(count);
  }
}

void Replacement::commit() {
  // Otherwise a crash could leave the new name on a file without its contents.
  expect(fsync(descriptor_) == 0);
  expect(rename(draft_.c_str(), path_.c_str()) == 0);
  draft_.clear();
}

void Replacement::expect(bool succeeded) const {
  if (succeeded) return;
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::bad_input, "cannot write {}: {}", path_.string(), reason);
}

}  // namespace tercel
