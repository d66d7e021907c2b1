#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>
#include <stop_token>

namespace tercel {

/// Ends a call that was stopped. It is no `Error`, since nothing was wrong with the call. A
/// session's state is as it was before, and the arrays for its outputs hold anything.
class Cancelled : public std::runtime_error {
 public:
  explicit Cancelled(bool by_deadline)
      : std::runtime_error(by_deadline ? "the run passed its deadline" : "the run was cancelled"),
        by_deadline_(by_deadline) {}

  bool by_deadline() const { return by_deadline_; }

 private:
  bool by_deadline_;
};

/// Throws unless the seconds are at least 0. Any past a billion count as that.
std::chrono::steady_clock::duration timeout_of(double seconds);

struct CancelOptions {
  /// Any thread may request a stop from its source.
  std::stop_token token;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  /// Is called about five times a second while a model's loop goes on. It may throw.
  std::function<void()> while_looping;
};

/// While one exists, what its thread runs can be stopped: at the next kernel on the CPU, the next
/// plan on a GPU, or the next round of a loop. A plug-in finishes a run that it has begun. Scopes
/// nest, and all of them count.
class CancelScope {
 public:
  explicit CancelScope(CancelOptions options);
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

  /// Throws `Cancelled` if one of this thread's scopes says so. Your own kernels may call it too.
  static void check();
  /// The same in a round of a loop.
  static void check_in_loop();

 private:
  CancelOptions options_;
  CancelScope* outer_;
  std::optional<std::chrono::steady_clock::time_point> next_call_;
};

}  // namespace tercel
