#include "backends/sharing/store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "backends/sharing/group.h"
#include "core/boundary.h"
#include "core/fail.h"
#include "core/fingerprint.h"
#include "tercel/sharing.h"

namespace tercel::sharing {
namespace {

using namespace std::chrono_literals;

// Of a thousand constants, two meet in one slot once in 500 times, and one of them stays private.
constexpr int64_t slot_bytes = int64_t{1} << 34;
constexpr int64_t slot_count = int64_t{1} << 28;
// Rounding this up to pages of 4 KiB wastes an eighth at most.
constexpr int64_t least_bytes = 32 << 10;

std::atomic<const Store*> chosen = nullptr;
thread_local int unshared_scopes = 0;

Descriptor make_file() {
  // Past this limit, the process would get a signal and not an error.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    fail(ErrorCode::unsupported, "cannot share weights under a limit on the size of files");
  Descriptor file(memfd_create("tercel-weights", MFD_CLOEXEC));
  if (!file || fchmod(file.number(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(file.number(), slot_bytes * slot_count) != 0) {
    refuse_sharing("making a file in memory");
  }
  return file;
}

/// Locks belong to an opening of the file, so each holder needs one of its own.
Descriptor reopen(int file) {
  return Descriptor(open(fmt::format("/proc/self/fd/{}", file).c_str(), O_RDWR | O_CLOEXEC));
}

/// Read-only, with the slack that `allocate` leaves, and on huge pages if there are any to be had.
Memory map(const Descriptor& file, int64_t offset, int64_t bytes) {
  constexpr int64_t huge_page_bytes = 2 << 20;
  constexpr int collapse = 25;  // MADV_COLLAPSE, which older headers lack
  const size_t length = bytes + cache_line_bytes;
  const size_t reserved = length + huge_page_bytes;
  void* const room = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  void* start = room;
  size_t left = reserved;
  std::align(huge_page_bytes, length, start, left);
  Memory memory(static_cast<std::byte*>(start),
                [room, reserved](std::byte*) { munmap(room, reserved); });
  if (mmap(start, length, PROT_READ, MAP_SHARED | MAP_FIXED, file.number(), offset) == MAP_FAILED)
    return nullptr;
  // Most systems give shared memory huge pages in no other way.
  madvise(start, bytes - bytes % huge_page_bytes, collapse);
  return memory;
}

class Slot {
 public:
  Slot(int file, uint64_t hash)
      : file_(file), offset_(static_cast<int64_t>(hash % slot_count) * slot_bytes) {}

  /// Fills the slot if nobody uses it, and maps it. Null if that fails.
  Memory hold(std::span<const std::byte> bytes) const {
    Descriptor opening = reopen(file_);
    if (!opening || !lock_to_read(opening, bytes)) return nullptr;
    Memory mapping = map(opening, offset_, std::ssize(bytes));
    if (!mapping) return nullptr;
    opening = Descriptor();
    std::byte* const start = mapping.get();
    const Memory memory(start, [slot = *this, mapping = std::move(mapping)](std::byte*) mutable {
      mapping.reset();
      slot.empty_if_unused();
    });
    return mapping_keeps_lock() ? memory : nullptr;
  }

  void empty_if_unused() const {
    if (const Descriptor opening = reopen(file_); opening && try_lock(opening, F_WRLCK))
      fallocate(opening.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset_, slot_bytes);
  }

 private:
  flock range(short type) const {
    flock lock{};
    lock.l_type = type;
    lock.l_start = offset_;
    lock.l_len = slot_bytes;
    return lock;
  }

  bool try_lock(const Descriptor& opening, short type) const {
    flock lock = range(type);
    return fcntl(opening.number(), F_OFD_SETLK, &lock) == 0;
  }

  /// It does on Linux. A sandbox that imitates Linux might drop the lock with the descriptor.
  bool mapping_keeps_lock() const {
    flock lock = range(F_WRLCK);
    return fcntl(file_, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK;
  }

  // It polls, since a writer that is stopped would block a wait for good.
  bool lock_to_read(const Descriptor& opening, std::span<const std::byte> bytes) const {
    const auto deadline = std::chrono::steady_clock::now() + 10s;
    do {
      if (try_lock(opening, F_WRLCK)) return write(opening, bytes) && try_lock(opening, F_RDLCK);
      if (try_lock(opening, F_RDLCK)) return true;
      if (errno != EAGAIN && errno != EACCES) return false;
      std::this_thread::sleep_for(200us);
    } while (std::chrono::steady_clock::now() < deadline);
    return false;
  }

  bool write(const Descriptor& opening, std::span<const std::byte> bytes) const {
    for (int64_t done = 0; done < std::ssize(bytes);) {
      const int64_t count =
          pwrite(opening.number(), bytes.data() + done, bytes.size() - done, offset_ + done);
      if (count <= 0 && errno != EINTR) return false;
      done += std::max<int64_t>(count, 0);
    }
    return true;
  }

  int file_;
  int64_t offset_;
};

const Store* store_of(std::string_view group) {
  static std::mutex mutex;
  // Never freed, since other threads may still plan while the process exits.
  static auto& stores = *new std::map<std::string, Store, std::less<>>;
  const std::scoped_lock lock(mutex);
  auto found = stores.find(group);
  if (found == stores.end()) {
    const int file = join_group(group, make_file);
    if (!reopen(file)) refuse_sharing("opening a file through /proc");
    found = stores.emplace(group, file).first;
  }
  return &found->second;
}

}  // namespace

const Store* Store::current() { return unshared_scopes == 0 ? chosen.load() : nullptr; }

bool Store::takes(int64_t bytes) { return bytes >= least_bytes && bytes <= slot_bytes / 2; }

Memory Store::share(std::span<const std::byte> bytes) const {
  const Slot slot(file_, Fingerprint::of_bytes(bytes).low);
  // A slot that was just emptied, or whose writer was killed, is filled once its readers let go.
  for (const auto pause : {0ms, 1ms, 10ms}) {
    std::this_thread::sleep_for(pause);
    Memory memory = slot.hold(bytes);
    if (!memory) break;
    if (std::memcmp(memory.get(), bytes.data(), bytes.size()) == 0) return memory;
  }
  slot.empty_if_unused();
  return nullptr;
}

Unshared::Unshared() { ++unshared_scopes; }
Unshared::~Unshared() { --unshared_scopes; }

}  // namespace tercel::sharing

void tercel::share_weights(std::string_view group) {
  sharing::chosen = at_boundary([&] { return group.empty() ? nullptr : sharing::store_of(group); });
}
