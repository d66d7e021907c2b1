#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/fail.h"

namespace tercel {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path) {
  fail(ErrorCode::bad_input, "cannot read {}: {}", path.string(),
       std::generic_category().message(errno));
}

int64_t modified_ns(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

}  // namespace

// O_NONBLOCK keeps a named pipe from blocking the open; it is refused just after.
File::File(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_to_read(path_);
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    fail(ErrorCode::bad_input, "cannot read {}: it is not a regular file", path_.string());
  }
  size_ = status.st_size;
  modified_ns_ = modified_ns(status);
}

File::~File() { close(descriptor_); }

void File::read(int64_t offset, std::span<std::byte> destination) const {
  while (!destination.empty()) {
    const ssize_t count = pread(descriptor_, destination.data(), destination.size(), offset);
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_read(path_);
    destination = destination.subspan(count);
    offset += count;
  }
  expect_unchanged();
  if (!destination.empty()) fail(ErrorCode::invalid_model, "{} ends too early", path_.string());
}

void File::expect_unchanged() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_to_read(path_);
  if (status.st_size != size_ || modified_ns(status) != modified_ns_) {
    fail(ErrorCode::invalid_model, "{} was overwritten after it was loaded; load it again",
         path_.string());
  }
}

Mapping::Mapping(const File& file) {
  if (file.size() == 0) return;
  void* start = mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, file.descriptor_, 0);
  if (start == MAP_FAILED) fail_to_read(file.path());
  bytes_ = {static_cast<std::byte*>(start), static_cast<size_t>(file.size())};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace tercel
