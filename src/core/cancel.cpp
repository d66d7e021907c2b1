#include "tercel/cancel.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"

namespace tercel {
namespace {

using Clock = std::chrono::steady_clock;

// Short to a person, and long beside the 5 ms for which Python may keep its lock from the callback.
constexpr std::chrono::milliseconds between_calls{200};

thread_local CancelScope* innermost = nullptr;

}  // namespace

Clock::duration timeout_of(double seconds) {
  require(seconds >= 0, "a timeout must be at least 0 seconds, not {}", seconds);
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(std::min(seconds, 1e9)));
}

CancelScope::CancelScope(CancelOptions options)
    : options_(std::move(options)), outer_(std::exchange(innermost, this)) {}

CancelScope::~CancelScope() { innermost = outer_; }

void CancelScope::check() {
  for (const CancelScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    const CancelOptions& options = scope->options_;
    if (options.token.stop_requested()) throw Cancelled(false);
    if (options.deadline && Clock::now() >= *options.deadline) throw Cancelled(true);
  }
}

void CancelScope::check_in_loop() {
  check();
  for (CancelScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (!scope->options_.while_looping) continue;
    const Clock::time_point now = Clock::now();
    if (scope->next_call_ && now < *scope->next_call_) continue;
    if (std::exchange(scope->next_call_, now + between_calls)) scope->options_.while_looping();
  }
}

}  // namespace tercel
