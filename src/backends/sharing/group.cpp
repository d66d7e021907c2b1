#include "backends/sharing/group.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

#include "core/fail.h"
#include "core/fingerprint.h"

namespace tercel::sharing {
namespace {

using namespace std::chrono_literals;

// A member answers at once, unless the machine is swamped or all of them are stopped.
constexpr std::chrono::seconds patience = 10s;

struct Membership {
  Descriptor listener;
  Descriptor file;
};

class Address {
 public:
  /// Other users can list such addresses, so the name is hashed. The 1 numbers the protocol.
  explicit Address(std::string_view name) {
    const Fingerprint hash = fingerprint_of(name);
    fmt::format_to(address_.sun_path + 1, "tercel-1-{}-{:x}{:016x}", geteuid(), hash.high,
                   hash.low);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const {
    return offsetof(sockaddr_un, sun_path) + 1 + std::strlen(address_.sun_path + 1);
  }

 private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
};

/// One byte, which carries the two descriptors of a membership.
class Invitation {
 public:
  using Numbers = std::array<int, 2>;

  Invitation() {
    message_.msg_iov = &payload_;
    message_.msg_iovlen = 1;
    message_.msg_control = control_.data();
    message_.msg_controllen = control_.size();
  }
  Invitation(const Invitation&) = delete;
  Invitation& operator=(const Invitation&) = delete;

  void send(const Descriptor& guest, const Membership& membership) {
    const Numbers numbers{membership.listener.number(), membership.file.number()};
    cmsghdr* header = CMSG_FIRSTHDR(&message_);
    header->cmsg_len = CMSG_LEN(sizeof numbers);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), numbers.data(), sizeof numbers);
    sendmsg(guest.number(), &message_, MSG_NOSIGNAL);  // a guest that gets none asks again
  }

  std::optional<Membership> receive(const Descriptor& host) {
    if (recvmsg(host.number(), &message_, MSG_CMSG_CLOEXEC) != 1) return std::nullopt;
    const cmsghdr* header = CMSG_FIRSTHDR(&message_);
    if (header == nullptr || header->cmsg_type != SCM_RIGHTS) return std::nullopt;
    Numbers numbers{-1, -1};  // fewer arrive if the process has run out of descriptors
    std::memcpy(numbers.data(), CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    Membership membership{Descriptor(numbers[0]), Descriptor(numbers[1])};
    return membership.file ? std::optional(std::move(membership)) : std::nullopt;
  }

 private:
  char byte_ = 0;
  iovec payload_{&byte_, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(Numbers))> control_{};
  msghdr message_{};
};

Descriptor new_socket() {
  Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!made) refuse_sharing("opening a socket");
  return made;
}

// Abstract addresses have no permissions, so both ends ask who the other is.
bool is_same_user(const Descriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(connection.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == geteuid();
}

/// Nothing if the group exists.
std::optional<Membership> found(const Address& address,
                                const std::function<Descriptor()>& make_file) {
  Descriptor listener = new_socket();
  if (bind(listener.number(), address.get(), address.size()) != 0) {
    if (errno == EADDRINUSE) return std::nullopt;
    refuse_sharing("binding a socket");
  }
  if (listen(listener.number(), SOMAXCONN) != 0) refuse_sharing("listening on a socket");
  return Membership{std::move(listener), make_file()};
}

/// Nothing if no member answers: the first may not be listening yet, or the last may have ended.
std::optional<Membership> ask_to_join(const Address& address) {
  const Descriptor host = new_socket();
  const timeval limit{.tv_sec = 1, .tv_usec = 0};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(host.number(), SOL_SOCKET, option, &limit, sizeof limit);
  if (connect(host.number(), address.get(), address.size()) != 0) return std::nullopt;
  if (!is_same_user(host))
    fail(ErrorCode::unsupported, "cannot share weights: another user holds the group's address");
  return Invitation().receive(host);
}

void admit_others(const Membership& membership) {
  for (;;) {
    const Descriptor guest(accept4(membership.listener.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!guest) {
      std::this_thread::sleep_for(100ms);  // out of descriptors, perhaps
    } else if (is_same_user(guest)) {
      Invitation().send(guest, membership);
    }
  }
}

}  // namespace

void refuse_sharing(std::string_view what) {
  fail(ErrorCode::unsupported, "cannot share weights: {} failed: {}", what,
       std::generic_category().message(errno));
}

int join_group(std::string_view name, const std::function<Descriptor()>& make_file) {
  const Address address(name);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (std::chrono::steady_clock::now() < deadline) {
    std::optional<Membership> membership = found(address, make_file);
    if (!membership) membership = ask_to_join(address);
    if (membership) {
      const int file = membership->file.number();
      std::thread(admit_others, std::move(*membership)).detach();
      return file;
    }
    std::this_thread::sleep_for(1ms);
  }
  fail(ErrorCode::unsupported, "cannot share weights: no process of the group answered in {} s",
       patience.count());
}

}  // namespace tercel::sharing
