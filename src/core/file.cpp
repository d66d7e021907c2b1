#include "core/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "core/fail.h"

namespace tercel {
namespace {

// Reading this much takes about a millisecond.
constexpr int64_t most_bytes_in_small_file = int64_t{1} << 20;

[[noreturn]] void fail_to_read(const std::filesystem::path& path) {
  fail(ErrorCode::bad_input, "cannot read {}: {}", path.string(),
       std::generic_category().message(errno));
}

template <class Stamp>
Stamp stamp_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size,
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

/// Maps a file under a lease, which lasts as long as the mapping and makes whoever opens the file
/// to write wait. Where the system has no lease to give, it maps it without one. Null if the file
/// is open for writing already.
void* map_with_lease(int descriptor, int64_t size) {
  // A lease belongs to one opening of the file, and that of `descriptor` goes on.
  const int own = open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), O_RDONLY | O_CLOEXEC);
  // The holder gets a signal when a writer comes. This one does nothing by default.
  const bool is_leased = fcntl(own, F_SETSIG, SIGURG) == 0 && fcntl(own, F_SETLEASE, F_RDLCK) == 0;
  void* start = nullptr;
  if (is_leased || errno != EAGAIN) {
    start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, is_leased ? own : descriptor, 0);
    if (start != MAP_FAILED) madvise(start, size, MADV_DONTFORK);
  }
  if (own >= 0) close(own);
  return start;
}

}  // namespace

File::File(Array bytes) : contents_(std::move(bytes)), size_(contents_.byte_size()) {}

// It delegates so that the destructor closes the file if it throws. O_NONBLOCK keeps a named pipe
// from blocking the open; it is refused just after.
File::File(std::filesystem::path path) : File(Array()) {
  path_ = std::move(path);
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) fail_to_read(path_);
  struct stat status{};
  require(fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode),
          "cannot read {}: it is not a regular file", path_.string());
  std::error_code leaves_it_empty;
  absolute_path_ = std::filesystem::absolute(path_, leaves_it_empty);
  stamp_ = stamp_of<Stamp>(status);
  size_ = stamp_.size;
  if (size_ > most_bytes_in_small_file) return;
  contents_ = contents();
  close(std::exchange(descriptor_, -1));
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::read(int64_t offset, std::span<std::byte> destination) const {
  if (is_in_memory()) {
    std::copy_n(contents_.data() + offset, destination.size(), destination.data());
    return;
  }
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

Array File::contents() const {
  if (is_in_memory()) return contents_;
  Array bytes = Array::uninitialized(DType::u8, {size_});
  read(0, bytes.bytes());
  return bytes;
}

void File::expect_unchanged() const {
  if (is_in_memory()) return;
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_to_read(path_);
  if (stamp_of<Stamp>(status) != stamp_) {
    fail(ErrorCode::invalid_model, "{} was overwritten after it was loaded; load it again",
         path_.string());
  }
}

std::filesystem::path File::current_path() const {
  struct stat status{};
  if (stat(absolute_path_.c_str(), &status) != 0 || stamp_of<Stamp>(status) != stamp_) return {};
  // A small file can be written, loaded and rewritten within one tick of the clock that stamps it.
  if (is_in_memory() &&
      !std::ranges::equal(File(absolute_path_).contents().bytes(), contents_.bytes()))
    return {};
  return absolute_path_;
}

Mapping::Mapping(const File& file) : is_mapped_(!file.is_in_memory()) {
  if (!is_mapped_) {
    bytes_ = file.contents_.bytes();
    return;
  }
  const auto size = static_cast<size_t>(file.size());
  void* const mapped = map_with_lease(file.descriptor_, file.size());
  void* const start = mapped != nullptr ? mapped
                                        : mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail_to_read(file.path());
  bytes_ = {static_cast<std::byte*>(start), size};
  try {
    if (mapped == nullptr) file.read(0, bytes_);
    file.expect_unchanged();
  } catch (const Error&) {
    munmap(start, size);
    throw;
  }
}

Mapping::~Mapping() {
  if (is_mapped_) munmap(bytes_.data(), bytes_.size());
}

}  // namespace tercel
