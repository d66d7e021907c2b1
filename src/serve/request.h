#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "serve/failure.h"
#include "tercel/session.h"

namespace tercel::serve {

using Clock = std::chrono::steady_clock;

/// The outputs, on the host and in the order asked for, or why there are none.
using Outcome = std::variant<NamedArrays, Failure>;

/// One inference, in no protocol's terms.
struct Request {
  NamedArrays inputs;
  /// Empty for all of them.
  std::vector<std::string> outputs;
  /// When its last byte came. Its latency and its timeout count from here.
  Clock::time_point received = Clock::now();
  /// The client's own. The server's limit applies too, and alone if this is zero.
  std::chrono::microseconds timeout{0};
  /// May be null. A front end sets it when the client has gone. A request that still waits is
  /// then never run, and one in a loop is stopped.
  std::shared_ptr<const std::atomic<bool>> cancelled;
  /// Is called exactly once, with no lock held: on a worker, or within `submit`, which is how
  /// refusals and tiny models answer. It must neither block nor throw.
  std::function<void(Outcome)> done;
};

}  // namespace tercel::serve
